#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

static bool isComplex(aclDataType dtype) { return dtype == ACL_COMPLEX64 || dtype == ACL_COMPLEX128; }
static bool isFinite(Complex value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

// False for an integer dtype.
static bool loadFloat(aclDataType dtype, const unsigned char* bytes, Complex& value) {
    if (dtype == ACL_FLOAT) value = load<float>(bytes);
    else if (dtype == ACL_DOUBLE) value = load<double>(bytes);
    else if (dtype == ACL_COMPLEX64) value = Complex(load<float>(bytes), load<float>(bytes + 4));
    else if (dtype == ACL_COMPLEX128) value = Complex(load<double>(bytes), load<double>(bytes + 8));
    else if (dtype == ACL_BF16) {
        const unsigned char widened[] = {0, 0, bytes[0], bytes[1]};
        value = load<float>(widened);
    } else if (dtype == ACL_FLOAT16) {
        const int bits = load<uint16_t>(bytes), exponent = bits >> 10 & 31, mantissa = bits & 1023;
        const double finite = exponent ? std::ldexp(mantissa + 1024, exponent - 25) : std::ldexp(mantissa, -24);
        value = std::copysign(exponent < 31 ? finite : mantissa ? NAN : INFINITY, bits & 0x8000 ? -1.0 : 1.0);
    } else return false;
    return true;
}

struct Buffer {
    aclDataType dtype;
    size_t width;
    Numbers shape, strides;
    int64_t offset;
    Bytes before, after;  // the storage, between guard bytes
    void* device;
    Use use;
    size_t padding;  // the guard bytes past the storage that aclrtMalloc would have promised
};

class Test {
public:
    uint64_t workspaceSize = 0;
    aclOpExecutor* executor = nullptr;
    aclrtStream stream = nullptr;
    std::string failure;
    bool isStreamLost = false;
    bool isPaddingWritten = false;

    aclTensor* tensor(Use use, aclDataType dtype, size_t width, aclFormat format, const char* shape,
                      const char* strides, int64_t offset, const char* storageShape, size_t padding, const char* data) {
        Buffer buffer = {dtype, width, numbers(shape), numbers(strides), offset, {}, {}, nullptr, use, padding};
        const Numbers storage = numbers(storageShape);
        const Bytes bytes = fromBase64(data);
        size_t size = width;
        for (int64_t length : storage) size *= length;
        buffer.before.assign(size + 2 * kGuardBytes, use == kInput ? kAroundInputs : kSentinel);
        std::copy(bytes.begin(), bytes.end(), buffer.before.begin() + kGuardBytes);
        size = buffer.before.size();
        if (ok("aclrtMalloc", aclrtMalloc(&buffer.device, size, ACL_MEM_MALLOC_HUGE_FIRST)))
            ok("aclrtMemcpy", aclrtMemcpy(buffer.device, size, buffer.before.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
        tensors_.push_back(aclCreateTensor(buffer.shape.data(), buffer.shape.size(), dtype, buffer.strides.data(), offset,
                                           format, storage.data(), storage.size(),
                                           static_cast<char*>(buffer.device) + kGuardBytes));
        if (use == kOutput) outputs_.push_back(buffers_.size());
        buffers_.push_back(buffer);
        return tensors_.back();
    }

    aclTensorList* list(const std::vector<aclTensor*>& entries) {
        for (aclTensor* entry : entries)
            if (entry) tensors_.pop_back();  // the list owns them now
        lists_.push_back(aclCreateTensorList(entries.data(), entries.size()));
        return lists_.back();
    }

    aclScalar* scalar(aclDataType dtype, const char* data) {
        scalars_.push_back(aclCreateScalar(fromBase64(data).data(), dtype));
        return scalars_.back();
    }

    aclIntArray* integers(const char* text) {
        const Numbers values = numbers(text);
        arrays_.push_back(aclCreateIntArray(values.data(), values.size()));
        return arrays_.back();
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
            std::memcpy(&buffer.before[place(buffer, at)], &buffer.after[place(buffer, at)], buffer.width);
        }
        if (buffer.after != buffer.before) fail("bytes outside the output were written");
        if (wrong) fail(describe(buffer, firstWrong, &answers[firstWrong * row]) + "; " + std::to_string(wrong) + " of " + std::to_string(count) + " elements fail");
    }

    void release() {
        for (aclTensor* each : tensors_) aclDestroyTensor(each);
        for (aclTensorList* each : lists_) aclDestroyTensorList(each);
        for (aclScalar* each : scalars_) aclDestroyScalar(each);
        for (aclIntArray* each : arrays_) aclDestroyIntArray(each);
        if (isStreamLost) return;  // the device may still be using the memory
        for (Buffer& buffer : buffers_)
            if (buffer.device) aclrtFree(buffer.device);
        if (workspace_) aclrtFree(workspace_);
    }

private:
    // Afterwards the padding no longer counts as a difference.
    void checkPadding(Buffer& buffer) {
        const Bytes::iterator now = buffer.after.end() - kGuardBytes, was = buffer.before.end() - kGuardBytes;
        if (std::equal(now, now + buffer.padding, was)) return;
        std::copy(now, now + buffer.padding, was);
        isPaddingWritten = true;
        if (kStrictPadding) fail("the padding past the end of a storage was written");
    }

    static size_t place(const Buffer& buffer, size_t number) {
        int64_t element = buffer.offset;
        for (size_t axis = buffer.shape.size(); axis--; number /= buffer.shape[axis])
            element += static_cast<int64_t>(number % buffer.shape[axis]) * buffer.strides[axis];
        return kGuardBytes + element * buffer.width;
    }

    static bool accepts(const Buffer& buffer, size_t number, const unsigned char* answer, bool signedZero) {
        const unsigned char* bytes = &buffer.after[place(buffer, number)];
        const bool hasTwoParts = isComplex(buffer.dtype);
        const double bound = load<double>(answer + (hasTwoParts ? 16 : 8));
        const Complex expected(load<double>(answer), hasTwoParts ? load<double>(answer + 8) : 0);
        Complex got;
        if (bound < 0) return true;  // the contract promises nothing here
        if (!loadFloat(buffer.dtype, bytes, got)) return !std::memcmp(bytes, answer, buffer.width);
        if (!isFinite(expected))
            return hasTwoParts ? !isFinite(got) : std::isnan(expected.real()) ? std::isnan(got.real()) : got == expected;
        if (signedZero && !hasTwoParts && got == 0.0 && expected == 0.0)
            return std::signbit(got.real()) == std::signbit(expected.real());
        return std::abs(got - expected) <= bound;
    }

    static std::string describe(const Buffer& buffer, size_t number, const unsigned char* answer) {
        const unsigned char* bytes = &buffer.after[place(buffer, number)];
        std::ostringstream text;
        Complex got;
        text.precision(9);
        text << "element " << number << " is ";
        if (!loadFloat(buffer.dtype, bytes, got)) {
            uint64_t bits = 0, expected = 0;
            std::memcpy(&bits, bytes, buffer.width);
            std::memcpy(&expected, answer, buffer.width);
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
    std::vector<aclTensorList*> lists_;
    std::vector<aclScalar*> scalars_;
    std::vector<aclIntArray*> arrays_;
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
