// op::FVector. As in CANN, its first elements lie inside it, and a vector of bool has real elements.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <stdexcept>
#include <type_traits>

namespace op {
template <typename T, size_t N = 8>
class FVector {
    template <typename Iterator>
    using IfIterator = std::enable_if_t<!std::is_integral_v<Iterator>>;

public:
    using value_type = T;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using reference = T&;
    using const_reference = const T&;
    using iterator = T*;
    using const_iterator = const T*;

    FVector() noexcept {}
    explicit FVector(size_t count) noexcept { resize(count); }
    FVector(size_t count, const T& value) noexcept { resize(count, value); }
    FVector(std::initializer_list<T> values) noexcept { assign(values); }
    FVector(const FVector& other) noexcept { assign(other.begin(), other.end()); }
    ~FVector() { Release(); }

    template <typename Iterator, typename = IfIterator<Iterator>>
    FVector(Iterator first, Iterator last) noexcept
    {
        assign(first, last);
    }

    FVector& operator=(const FVector& other) noexcept
    {
        if (this != &other) {
            assign(other.begin(), other.end());
        }
        return *this;
    }

    size_t size() const noexcept { return size_; }
    size_t capacity() const noexcept { return capacity_; }
    bool empty() const noexcept { return size_ == 0; }
    T* data() noexcept { return values_; }
    const T* data() const noexcept { return values_; }
    T& operator[](size_t index) noexcept { return values_[index]; }
    const T& operator[](size_t index) const noexcept { return values_[index]; }
    T& at(size_t index) { return values_[Checked(index)]; }
    const T& at(size_t index) const { return values_[Checked(index)]; }
    T& front() noexcept { return values_[0]; }
    const T& front() const noexcept { return values_[0]; }
    T& back() noexcept { return end()[-1]; }
    const T& back() const noexcept { return end()[-1]; }

    T* begin() noexcept { return values_; }
    T* end() noexcept { return values_ + size_; }
    const T* begin() const noexcept { return values_; }
    const T* end() const noexcept { return values_ + size_; }
    const T* cbegin() const noexcept { return begin(); }
    const T* cend() const noexcept { return end(); }
    auto rbegin() noexcept { return std::make_reverse_iterator(end()); }
    auto rend() noexcept { return std::make_reverse_iterator(begin()); }
    auto rbegin() const noexcept { return std::make_reverse_iterator(end()); }
    auto rend() const noexcept { return std::make_reverse_iterator(begin()); }
    auto crbegin() const noexcept { return rbegin(); }
    auto crend() const noexcept { return rend(); }

    void clear() noexcept { size_ = 0; }
    void pop_back() noexcept { --size_; }
    void swap(FVector& other) noexcept { std::swap(*this, other); }
    void assign(std::initializer_list<T> values) noexcept { assign(values.begin(), values.end()); }
    T* insert(const T* place, T value) noexcept { return insert(place, &value, &value + 1); }
    T* erase(const T* place) noexcept { return erase(place, place + 1); }

    void reserve(size_t count) noexcept
    {
        if (count <= capacity_) {
            return;
        }
        capacity_ = count < 2 * capacity_ ? 2 * capacity_ : count;
        T* moved = new T[capacity_]();
        for (size_t index = 0; index < size_; ++index) {
            moved[index] = values_[index];
        }
        Release();
        values_ = moved;
    }

    void push_back(T value) noexcept
    {
        reserve(size_ + 1);
        values_[size_++] = value;
    }

    template <typename... Parts>
    T& emplace_back(Parts&&... parts) noexcept
    {
        T value(std::forward<Parts>(parts)...);
        push_back(value);
        return back();
    }

    T& emplace_back() noexcept { return emplace_back(T()); }

    void resize(size_t count, T value = T()) noexcept
    {
        reserve(count);
        while (size_ < count) {
            values_[size_++] = value;
        }
        size_ = count;
    }

    void assign(size_t count, T value) noexcept
    {
        clear();
        resize(count, value);
    }

    template <typename Iterator, typename = IfIterator<Iterator>>
    void assign(Iterator first, Iterator last) noexcept
    {
        for (clear(); first != last; ++first) {
            push_back(*first);
        }
    }

    template <typename Iterator, typename = IfIterator<Iterator>>
    T* insert(const T* place, Iterator first, Iterator last) noexcept
    {
        const size_t index = place - values_;
        const FVector added(first, last);
        resize(size_ + added.size());
        std::copy_backward(begin() + index, end() - added.size(), end());
        std::copy(added.begin(), added.end(), begin() + index);
        return begin() + index;
    }

    T* insert(const T* place, size_t count, const T& value) noexcept
    {
        const FVector added(count, value);
        return insert(place, added.begin(), added.end());
    }

    T* insert(const T* place, std::initializer_list<T> values) noexcept
    {
        return insert(place, values.begin(), values.end());
    }

    template <typename... Parts>
    T* emplace(const T* place, Parts&&... parts) noexcept
    {
        return insert(place, T(std::forward<Parts>(parts)...));
    }

    T* erase(const T* first, const T* last) noexcept
    {
        T* gap = begin() + (first - values_);
        size_ = std::copy(last, cend(), gap) - values_;
        return gap;
    }

private:
    size_t Checked(size_t index) const
    {
        if (index >= size_) {
            throw std::out_of_range("FVector::at was given an index outside the vector");
        }
        return index;
    }

    void Release() noexcept
    {
        if (values_ != inside_) {
            delete[] values_;
        }
    }

    T* values_ = inside_;
    size_t size_ = 0;
    size_t capacity_ = N;
    T inside_[N] = {};
};

template <typename T, size_t N, size_t M>
bool operator==(const FVector<T, N>& left, const FVector<T, M>& right) noexcept
{
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
}

template <typename T, size_t N, size_t M>
bool operator!=(const FVector<T, N>& left, const FVector<T, M>& right) noexcept
{
    return !(left == right);
}

template <typename T, size_t N, size_t M>
bool operator<(const FVector<T, N>& left, const FVector<T, M>& right) noexcept
{
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end());
}
}  // namespace op
