// Handles to UB and to GM.
#pragma once

#include "opsim/kernel/exchange.h"
#include "opsim/kernel/form_numbers.h"
#include "opsim/kernel/vocabulary.h"

namespace opsim_kernel {

template <typename T>
constexpr int64_t kBits = std::is_same<T, int4b_t>::value ? 4 : 8 * sizeof(T);

}  // namespace opsim_kernel

namespace AscendC {

struct TBuffAddr {
    uint32_t dataLen;
    uint32_t bufferAddr;
    void* bufferHandle;
    uint8_t logicPos;
};

struct ShapeInfo {
    uint8_t shapeDim = 0;
    uint32_t shape[8] = {};
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    OPSIM_INLINE LocalTensor() {}

    LocalTensor(TPosition, uint32_t address, uint32_t count)
        : origin(address), lease(opsim_kernel::kPlainAddress), bytes(count * opsim_kernel::kBits<T> / 8)
    {}

    OPSIM_INLINE static LocalTensor At(int64_t origin, int64_t lease, uint32_t bytes)
    {
        LocalTensor tensor;
        tensor.origin = origin;
        tensor.lease = lease;
        tensor.bytes = bytes;
        return tensor;
    }

    // Addresses in UB have 32 bits, so an offset that was negative steps back.
    OPSIM_INLINE LocalTensor operator[](uint32_t offset) const
    {
        const int64_t skipped = static_cast<int32_t>(offset) * opsim_kernel::kBits<T> / 8;
        return At(origin + skipped, lease, bytes > skipped ? bytes - skipped : 0);
    }

    OPSIM_INLINE T GetValue(uint32_t index, OPSIM_SITE) const
    {
        return *Element(site, index, opsim_kernel::Use::kRead);
    }

    template <typename Value = T>
    OPSIM_INLINE void SetValue(uint32_t index, const Value value, OPSIM_SITE) const
    {
        *Element(site, index, opsim_kernel::Use::kWrite) = static_cast<T>(value);
    }

    OPSIM_INLINE T& operator()(uint32_t index, OPSIM_SITE) const
    {
        return *Element(site, index, opsim_kernel::Use::kReference);
    }

    template <typename Other>
    OPSIM_INLINE LocalTensor<Other> ReinterpretCast() const
    {
        return LocalTensor<Other>::At(origin, lease, bytes);
    }

    uint64_t GetPhyAddr(uint32_t offset = 0, OPSIM_SITE) const
    {
        opsim_kernel::Call(opsim_kernel::kTakeRawPointer, site, &lease, 1);
        return reinterpret_cast<uint64_t>(opsim_kernel::core->ub + (*this)[offset].origin);
    }

    uint32_t GetSize() const { return bytes * 8ULL / opsim_kernel::kBits<T>; }
    uint32_t GetLength() const { return bytes; }
    void SetSize(uint32_t count) { bytes = count * opsim_kernel::kBits<T> / 8; }
    void SetBufferLen(uint32_t length) { bytes = length; }
    void SetUserTag(int32_t given) { tag = given; }
    int32_t GetUserTag() const { return tag; }

    void SetAddr(const TBuffAddr& address)
    {
        *this = At(address.bufferAddr, opsim_kernel::kPlainAddress, address.dataLen);
    }

    template <typename Other>
    void SetAddrWithOffset(const LocalTensor<Other>& other, uint32_t offset)
    {
        *this = other[offset].template ReinterpretCast<T>();
    }

    int64_t origin = 0;
    int64_t lease = opsim_kernel::kNoBuffer;
    uint32_t bytes = 0;
    int32_t tag = 0;

private:
    OPSIM_INLINE T* Element(opsim_kernel::Site site, int32_t index, opsim_kernel::Use use) const
    {
        constexpr int dtype = opsim_kernel::kDType<T>;
        return static_cast<T*>(opsim_kernel::TouchLocal(site, origin, lease, index, dtype, sizeof(T), use));
    }
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    OPSIM_INLINE GlobalTensor() {}

    OPSIM_INLINE void SetGlobalBuffer(const T* buffer, uint64_t elements = 0)
    {
        origin = base = reinterpret_cast<int64_t>(buffer);
        count = elements;
    }

    OPSIM_INLINE GlobalTensor operator[](uint64_t offset) const
    {
        GlobalTensor tensor = *this;
        tensor.origin += static_cast<int64_t>(offset) * opsim_kernel::kBits<T> / 8;
        tensor.count = count > offset ? count - offset : 0;
        return tensor;
    }

    OPSIM_INLINE T GetValue(uint64_t index, OPSIM_SITE) const
    {
        return *Element(site, index, opsim_kernel::Use::kRead);
    }

    OPSIM_INLINE void SetValue(uint64_t index, T value, OPSIM_SITE) const
    {
        *Element(site, index, opsim_kernel::Use::kWrite) = value;
    }

    OPSIM_INLINE T& operator()(uint64_t index, OPSIM_SITE) const
    {
        return *Element(site, index, opsim_kernel::Use::kReference);
    }

    template <typename Other>
    GlobalTensor<Other> ReinterpretCast() const
    {
        GlobalTensor<Other> tensor;
        tensor.origin = origin;
        tensor.base = base;
        tensor.count = count * opsim_kernel::kBits<T> / opsim_kernel::kBits<Other>;
        return tensor;
    }

    T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>((*this)[offset].origin); }
    uint64_t GetSize() const { return count; }

    // A hint changes only the speed.
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode)
    {}

    int64_t origin = 0;
    int64_t base = 0;  // what SetGlobalBuffer was given, which tells the allocation that was meant
    uint64_t count = 0;

private:
    OPSIM_INLINE T* Element(opsim_kernel::Site site, int64_t index, opsim_kernel::Use use) const
    {
        constexpr int dtype = opsim_kernel::kDType<T>;
        return static_cast<T*>(opsim_kernel::TouchGlobal(site, base, origin, index, dtype, sizeof(T), use));
    }
};

template <Hardware = Hardware::UB>
class LocalMemAllocator {
public:
    template <TPosition position, typename T>
    LocalTensor<T> Alloc(uint32_t count)
    {
        LocalTensor<T> tensor(position, top, count);
        top += (tensor.GetLength() + 31) / 32 * 32;
        return tensor;
    }

    template <TPosition position, typename T, uint32_t count>
    LocalTensor<T> Alloc()
    {
        return Alloc<position, T>(count);
    }

    template <typename T>
    LocalTensor<T> Alloc(uint32_t count)
    {
        return Alloc<TPosition::VECCALC, T>(count);
    }

    template <typename T, uint32_t count>
    LocalTensor<T> Alloc()
    {
        return Alloc<TPosition::VECCALC, T>(count);
    }

    uint32_t GetCurAddr() const { return top; }

private:
    uint32_t top = 0;
};

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* address) { shape = address; }
    uint64_t GetDim() const { return rank; }
    uint64_t GetIndex() const { return index; }
    uint64_t GetShape(uint32_t axis) const { return shape[axis]; }
    T* GetDataPtr() const { return data; }

    GlobalTensor<T> GetDataObj() const
    {
        uint64_t count = 1;
        for (uint32_t axis = 0; axis < rank; ++axis) {
            count *= shape[axis];
        }
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data, count);
        return tensor;
    }

    uint64_t* shape = nullptr;
    T* data = nullptr;
    uint32_t rank = 0;
    uint32_t index = 0;
};

// memories.py lays a list out: the offset of its pointers, then each rank and shape, then the pointers.
class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* list, uint32_t = 0, uint32_t = 0) { Init(list); }
    void Init(void* list, uint32_t = 0, uint32_t = 0) { words = static_cast<uint64_t*>(list); }
    uint32_t GetSize() const { return words[1] >> 32; }

    template <typename T>
    T* GetDataPtr(uint32_t index) const
    {
        return reinterpret_cast<T*>(words[words[0] / sizeof(uint64_t) + index]);
    }

    template <typename T>
    void GetDesc(TensorDesc<T>& description, uint32_t index) const
    {
        const uint64_t* entry = words + 1;
        for (uint32_t skipped = 0; skipped < index; ++skipped) {
            const uint32_t rank = *entry;
            entry += 1 + (rank == 0 ? 1 : rank);
        }
        description.rank = *entry;
        description.index = index;
        description.data = GetDataPtr<T>(index);
        for (uint32_t axis = 0; description.shape != nullptr && axis < description.rank; ++axis) {
            description.shape[axis] = entry[1 + axis];
        }
    }

private:
    uint64_t* words = nullptr;
};

}  // namespace AscendC
