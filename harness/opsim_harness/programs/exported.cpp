#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

typedef std::vector<unsigned char> Bytes;
typedef std::vector<int64_t> Numbers;
typedef std::complex<double> Complex;
enum Use { kInput, kOutput };
static const unsigned char kSentinel = 0x7b;
// It differs, or a kernel that copies too many elements would change nothing.
static const unsigned char kAroundInputs = 0x7a;
static const size_t kGuardBytes = 512;

static Bytes fromBase64(const char* text) {
    static const char* digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Bytes bytes;
    unsigned bits = 0, count = 0;
    for (; *text && *text != '='; ++text) {
        bits = bits << 6 | unsigned(std::strchr(digits, *text) - digits);
        if ((count += 6) >= 8) bytes.push_back((bits >> (count -= 8)) & 0xff);
    }
    return bytes;
}

static Numbers numbers(const char* text) {
    Numbers values;
    std::istringstream stream(text);
    for (int64_t value; stream >> value;) values.push_back(value);
    return values;
}

template <typename T>
static T load(const unsigned char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

static bool isComplex(aclDataType dtype) { return dtype == ACL_COMPLEX32 || dtype == ACL_COMPLEX64 || dtype == ACL_COMPLEX128; }
static bool isFinite(Complex value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

static size_t product(const Numbers& lengths) {
    size_t count = 1;
    for (int64_t length : lengths) count *= length;
    return count;
}

static std::string listed(const Numbers& values) {
    std::string text;
    for (int64_t value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
    return "[" + text + "]";
}

static double loadHalf(const unsigned char* bytes) {
    const int bits = load<uint16_t>(bytes), exponent = bits >> 10 & 31, mantissa = bits & 1023;
    const double finite = exponent ? std::ldexp(mantissa + 1024, exponent - 25) : std::ldexp(mantissa, -24);
    return std::copysign(exponent < 31 ? finite : mantissa ? NAN : INFINITY, bits & 0x8000 ? -1.0 : 1.0);
}

struct Buffer {
    aclDataType dtype;
    size_t bits;  // of an element
    Numbers shape, strides;
    int64_t offset;
    size_t stored;        // the elements of the storage
    Bytes before, after;  // the storage, between guard bytes
    void* device;
    aclTensor* handle;
    Use use;
    size_t padding;  // the guard bytes past the storage that aclrtMalloc would have promised
    Bytes decoded;   // for a float of 8 bits or fewer, the double that each code stands for

    size_t width() const { return (bits + 7) / 8; }

    // Which element of the storage has this number in the view.
    int64_t place(size_t number) const {
        int64_t element = offset;
        for (size_t axis = shape.size(); axis--; number /= shape[axis])
            element += static_cast<int64_t>(number % shape[axis]) * strides[axis];
        return element;
    }

    // An element of the view after the launch. One of 4 bits is widened to a byte.
    Bytes result(size_t number) const {
        const int64_t element = place(number);
        const Bytes::const_iterator first = after.begin() + kGuardBytes + element * bits / 8;
        if (bits >= 8) return Bytes(first, first + width());
        const int code = *first >> element % 2 * 4 & 15;
        return Bytes(1, dtype == ACL_INT4 && code > 7 ? code + 0xf0 : code);
    }

    // From now on, a change to this element of the storage does not count as a stray write.
    void allowChange(int64_t element) {
        const size_t at = kGuardBytes + element * bits / 8;
        const int half = element % 2 ? 0xf0 : 0x0f;
        if (bits >= 8) std::memcpy(&before[at], &after[at], width());
        else before[at] = (before[at] & ~half) | (after[at] & half);
    }

    double loadInteger(const unsigned char* bytes) const {
        const bool isSigned = dtype == ACL_INT4 || dtype == ACL_INT8 || dtype == ACL_INT16 || dtype == ACL_INT32 || dtype == ACL_INT64;
        uint64_t value = isSigned && bytes[width() - 1] > 127 ? ~uint64_t(0) : 0;
        std::memcpy(&value, bytes, width());
        return isSigned ? double(int64_t(value)) : double(value);
    }

    // False for an integer dtype.
    bool loadFloat(const unsigned char* bytes, Complex& value) const {
        if (!decoded.empty()) value = load<double>(&decoded[8 * bytes[0]]);
        else if (dtype == ACL_FLOAT) value = load<float>(bytes);
        else if (dtype == ACL_DOUBLE) value = load<double>(bytes);
        else if (dtype == ACL_FLOAT16) value = loadHalf(bytes);
        else if (dtype == ACL_COMPLEX32) value = Complex(loadHalf(bytes), loadHalf(bytes + 2));
        else if (dtype == ACL_COMPLEX64) value = Complex(load<float>(bytes), load<float>(bytes + 4));
        else if (dtype == ACL_COMPLEX128) value = Complex(load<double>(bytes), load<double>(bytes + 8));
        else if (dtype == ACL_BF16) {
            const unsigned char widened[] = {0, 0, bytes[0], bytes[1]};
            value = load<float>(widened);
        } else return false;
        return true;
    }
};

class Test {
public:
    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    aclrtStream stream = nullptr;
    std::string failure;
    std::vector<std::string> notes;
    bool isStreamLost = false;
    bool isPaddingWritten = false;

    aclTensor* tensor(Use use, aclDataType dtype, size_t bits, aclFormat format, const char* shape,
                      const char* strides, int64_t offset, const char* storageShape, size_t padding, const char* data) {
        const Numbers storage = numbers(storageShape);
        Buffer buffer = {dtype, bits, numbers(shape), numbers(strides), offset, product(storage), {}, {}, nullptr, nullptr, use, padding, {}};
        const Bytes bytes = fromBase64(data);
        size_t size = (buffer.stored * bits + 7) / 8;
        buffer.before.assign(size + 2 * kGuardBytes, use == kInput ? kAroundInputs : kSentinel);
        std::copy(bytes.begin(), bytes.end(), buffer.before.begin() + kGuardBytes);
        size = buffer.before.size();
        if (ok("aclrtMalloc", aclrtMalloc(&buffer.device, size, ACL_MEM_MALLOC_HUGE_FIRST)))
            ok("aclrtMemcpy", aclrtMemcpy(buffer.device, size, buffer.before.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
        tensors_.push_back(aclCreateTensor(buffer.shape.data(), buffer.shape.size(), dtype, buffer.strides.data(), offset,
                                           format, storage.data(), storage.size(),
                                           static_cast<char*>(buffer.device) + kGuardBytes));
        buffer.handle = tensors_.back();
        if (use == kOutput) outputs_.push_back(buffers_.size());
        buffers_.push_back(buffer);
        return tensors_.back();
    }

    aclTensorList* tensorList(const std::vector<aclTensor*>& entries) {
        for (aclTensor* entry : entries)
            if (entry) tensors_.pop_back();  // the list owns them now
        return keep(aclCreateTensorList(entries.data(), entries.size()), aclDestroyTensorList);
    }

    aclScalar* scalar(aclDataType dtype, const char* data) {
        scalars_.push_back(aclCreateScalar(fromBase64(data).data(), dtype));
        return scalars_.back();
    }

    aclScalarList* scalarList(const std::vector<aclScalar*>& entries) {
        for (aclScalar* entry : entries)
            if (entry) scalars_.pop_back();  // the list owns them now
        return keep(aclCreateScalarList(entries.data(), entries.size()), aclDestroyScalarList);
    }

    aclIntArray* integers(const char* text) {
        const Numbers values = numbers(text);
        return keep(aclCreateIntArray(values.data(), values.size()), aclDestroyIntArray);
    }

    aclFloatArray* floats(const char* data) {
        const Bytes bytes = fromBase64(data);
        std::vector<float> values;
        for (size_t at = 0; at < bytes.size(); at += sizeof(float)) values.push_back(load<float>(&bytes[at]));
        return keep(aclCreateFloatArray(values.data(), values.size()), aclDestroyFloatArray);
    }

    aclBoolArray* flags(const char* text) {
        const Numbers values = numbers(text);
        const std::unique_ptr<bool[]> copy(new bool[values.size()]);
        std::copy(values.begin(), values.end(), copy.get());
        return keep(aclCreateBoolArray(copy.get(), values.size()), aclDestroyBoolArray);
    }

    // A copy, since some entry points take a char* that is not const.
    char* text(const char* literal) {
        texts_.push_back(literal);
        return &texts_.back()[0];
    }

    bool planned(int status, int expected) {
        if (status != expected) fail("the first phase returned " + std::to_string(status) + ", expected " + std::to_string(expected));
        if (status) aclGetRecentErrMsg();
        return failure.empty();
    }

    bool launch(aclnnStatus (*second)(void*, uint64_t, aclOpExecutor*, aclrtStream), aclrtStream on) {
        if (workspaceSize && !ok("aclrtMalloc", aclrtMalloc(&workspace_, workspaceSize, ACL_MEM_MALLOC_HUGE_FIRST))) return false;
        if (!ok("the second phase", second(workspace_, workspaceSize, executor, on))) return false;
        isStreamLost = !ok("aclrtSynchronizeStreamWithTimeout", aclrtSynchronizeStreamWithTimeout(on, kTimeoutMs));
        for (Buffer& buffer : buffers_) {
            const size_t size = buffer.before.size();
            buffer.after.resize(size);
            if (!failure.empty() || !ok("aclrtMemcpy", aclrtMemcpy(buffer.after.data(), size, buffer.device, size, ACL_MEMCPY_DEVICE_TO_HOST)))
                return false;
            checkPadding(buffer);
            if (buffer.use == kInput && buffer.after != buffer.before) fail("an input was changed");
        }
        return failure.empty();
    }

    // The launch has set this output's shape. Past its new end, the `room` that it was given may hold anything.
    bool resized(size_t output, const char* shape, size_t room) {
        Buffer& buffer = buffers_[outputs_[output]];
        int64_t* lengths = nullptr;
        uint64_t rank = 0;
        if (!ok("aclGetViewShape", aclGetViewShape(buffer.handle, &lengths, &rank))) return false;
        const Numbers got(lengths, lengths + rank), expected = numbers(shape);
        delete[] lengths;
        if (got != expected) fail("the output's shape is " + listed(got) + ", expected " + listed(expected));
        for (size_t at = 0, count = product(buffer.shape); at < count; ++at) buffer.allowChange(buffer.place(at));
        for (size_t at = 0; at < room; ++at) buffer.allowChange(buffer.offset + at);
        buffer.shape = Numbers(1, product(expected));
        buffer.strides = Numbers(1, 1);
        return failure.empty();
    }

    void decodeBy(size_t output, const char* table) { buffers_[outputs_[output]].decoded = fromBase64(table); }

    // `first` holds a value and a bound for each element, and `others` further right answers after an element's number.
    void expect(size_t output, bool signedZero, const char* first, const char* others) {
        Buffer& buffer = buffers_[outputs_[output]];
        const Bytes answers = fromBase64(first), more = fromBase64(others);
        const size_t row = isComplex(buffer.dtype) ? 24 : 16, count = answers.size() / row;
        std::vector<bool> isRight(count);
        for (size_t at = 0; at < count; ++at) isRight[at] = accepts(buffer, at, &answers[at * row], signedZero);
        for (size_t start = 0; start < more.size(); start += row + 8) {
            const size_t at = static_cast<size_t>(load<double>(&more[start]));
            isRight[at] = isRight[at] || accepts(buffer, at, &more[start + 8], signedZero);
        }
        size_t wrong = 0, firstWrong = 0;
        for (size_t at = 0; at < count; ++at) {
            if (!isRight[at] && !wrong++) firstWrong = at;
            buffer.allowChange(buffer.place(at));
        }
        if (buffer.stored * buffer.bits % 8) buffer.allowChange(buffer.stored);  // the unused half of the last byte
        if (buffer.after != buffer.before) fail("bytes outside the output were written");
        if (wrong) fail(describe(buffer, firstWrong, &answers[firstWrong * row]) + "; " + std::to_string(wrong) + " of " + std::to_string(count) + " elements fail");
    }

    void release() {
        for (aclTensor* each : tensors_) aclDestroyTensor(each);
        for (aclScalar* each : scalars_) aclDestroyScalar(each);
        for (const std::function<void()>& destroy : destroyers_) destroy();
        if (isStreamLost) return;  // the device may still be using the memory
        for (Buffer& buffer : buffers_)
            if (buffer.device) aclrtFree(buffer.device);
        if (workspace_) aclrtFree(workspace_);
    }

private:
    // A library then needs only the functions of the kinds that the cases use.
    template <typename T, typename Destroy>
    T* keep(T* object, Destroy destroy) {
        destroyers_.push_back([=] { destroy(object); });
        return object;
    }

    // Afterwards the padding no longer counts as a difference.
    void checkPadding(Buffer& buffer) {
        const Bytes::iterator now = buffer.after.end() - kGuardBytes, was = buffer.before.end() - kGuardBytes;
        if (std::equal(now, now + buffer.padding, was)) return;
        std::copy(now, now + buffer.padding, was);
        isPaddingWritten = true;
        if (kStrictPadding) fail("the padding past the end of a storage was written");
    }

    static bool accepts(const Buffer& buffer, size_t number, const unsigned char* answer, bool signedZero) {
        const Bytes result = buffer.result(number);
        const unsigned char* bytes = result.data();
        const bool hasTwoParts = isComplex(buffer.dtype);
        const double bound = load<double>(answer + (hasTwoParts ? 16 : 8));
        const Complex expected(load<double>(answer), hasTwoParts ? load<double>(answer + 8) : 0);
        Complex got;
        if (bound < 0) return true;  // the contract promises nothing here
        if (!buffer.loadFloat(bytes, got))  // beside a rounding tie, an integer has a bound too
            return !std::memcmp(bytes, answer, buffer.width()) ||
                   (bound > 0 && std::abs(buffer.loadInteger(bytes) - buffer.loadInteger(answer)) <= bound);
        if (!isFinite(expected))
            return hasTwoParts ? !isFinite(got) : std::isnan(expected.real()) ? std::isnan(got.real()) : got == expected;
        if (signedZero && !hasTwoParts && got == 0.0 && expected == 0.0)
            return std::signbit(got.real()) == std::signbit(expected.real());
        return std::abs(got - expected) <= bound;
    }

    static std::string describe(const Buffer& buffer, size_t number, const unsigned char* answer) {
        const Bytes result = buffer.result(number);
        const unsigned char* bytes = result.data();
        std::ostringstream text;
        Complex got;
        text.precision(9);
        text << "element " << number << " is ";
        if (!buffer.loadFloat(bytes, got)) {
            uint64_t bits = 0, expected = 0;
            std::memcpy(&bits, bytes, buffer.width());
            std::memcpy(&expected, answer, buffer.width());
            text << std::hex << "0x" << bits << ", expected 0x" << expected;
        } else if (isComplex(buffer.dtype)) {
            text << got << ", expected " << Complex(load<double>(answer), load<double>(answer + 8));
        } else {
            text << got.real() << ", expected " << load<double>(answer) << " within " << load<double>(answer + 8);
        }
        return text.str();
    }

    void fail(const std::string& why) {
        if (failure.empty()) failure = why;
    }

    bool ok(const char* call, int status) {
        const char* message = status ? aclGetRecentErrMsg() : nullptr;
        if (status) fail(call + (" returned " + std::to_string(status)) + (message ? "\n" + std::string(message) : ""));
        return !status;
    }

    std::vector<Buffer> buffers_;
    std::vector<size_t> outputs_;
    std::vector<aclTensor*> tensors_;
    std::vector<aclScalar*> scalars_;
    std::vector<std::function<void()>> destroyers_;
    std::list<std::string> texts_;
    void* workspace_ = nullptr;
};

struct Case {
    const char* id;
    void (*run)(Test&);
};

// The one argument is the device's number.
static int runAll(const Case* cases, size_t count, int argc, char** argv) {
    const int device = argc > 1 ? std::atoi(argv[1]) : 0;
    aclrtStream stream = nullptr;
    size_t failed = 0;
    bool isDeviceStuck = false;
    if (aclInit(nullptr) || aclrtSetDevice(device) || aclrtCreateStream(&stream)) {
        std::printf("[FAIL] device %d cannot be set up\n", device);
        return 1;
    }
    for (size_t at = 0; at < count; ++at) {
        Test test;
        test.stream = stream;
        cases[at].run(test);
        test.release();
        if (test.failure.empty()) std::printf("[PASS] %s\n", cases[at].id);
        else std::printf("[FAIL] %s: %s\n", cases[at].id, test.failure.c_str());
        if (test.failure.empty() && test.isPaddingWritten)
            std::printf("[NOTE] %s: the padding past the end of a storage was written\n", cases[at].id);
        for (const std::string& note : test.notes) std::printf("[NOTE] %s: %s\n", cases[at].id, note.c_str());
        std::fflush(stdout);
        failed += !test.failure.empty();
        isDeviceStuck |= test.isStreamLost;
        if (test.isStreamLost) aclrtCreateStream(&stream);
    }
    std::printf("%zu passed, %zu failed\n", count - failed, failed);
    if (isDeviceStuck) return 1;  // cleaning up would wait for the lost stream
    aclrtDestroyStream(stream);
    aclrtResetDevice(device);
    aclFinalize();
    return failed != 0;
}
