// aclnnAdd for contiguous float32 and int32. TINY_FAULT makes int32, or one size, misbehave.
#include <unistd.h>

#include <cstdio>

#include "objects.h"

struct Executor {
    Tensor self, other, out;
    Scalar alpha;
};

template <class Element, class Alpha>
static void add(const Executor& call, int64_t size) {
    Alpha alpha;
    std::memcpy(&alpha, call.alpha.bytes, sizeof alpha);
    auto elements = [](const Tensor& tensor) { return reinterpret_cast<Element*>(tensor.data); };
    for (int64_t at = 0; at < size; ++at) {
        elements(call.out)[at] = elements(call.self)[at] + alpha * elements(call.other)[at];
    }
}

static void run(const Executor& call, Stream* stream) {
    int64_t size = 1;
    for (int64_t length : call.out.shape) size *= length;
    if (size == 13) {
        std::printf("kernel: thirteen elements\n");
        if (is_set("TINY_FAULT", "hang")) stream->is_stuck = true;
        if (is_set("TINY_FAULT", "abort")) std::abort();
        if (is_set("TINY_FAULT", "segfault")) *static_cast<volatile int*>(nullptr) = 0;
        while (is_set("TINY_FAULT", "wedge")) sleep(1);
    }
    if (call.out.dtype == 0) {
        add<float, float>(call, size);
    } else if (!is_set("TINY_FAULT", "no-write")) {
        add<int32_t, int64_t>(call, size);
    }
}

extern "C" int aclnnAddGetWorkspaceSize(const Tensor* self, const Tensor* other, const Scalar* alpha,
                                        Tensor* out, uint64_t* workspace, Executor** executor) {
    if (!self || !other || !alpha || !out) return 161001;
    if (self->shape != other->shape || (self->dtype != 0 && self->dtype != 3)) {
        last_error = "EZ1001: tiny_cann takes equal shapes of float32 or int32";
        return 161002;
    }
    *workspace = 0;
    *executor = new Executor{*self, *other, *out, *alpha};
    return 0;
}

extern "C" int aclnnAdd(void*, uint64_t, Executor* executor, Stream* stream) {
    stream->queue.push_back([call = *executor, stream] { run(call, stream); });
    delete executor;
    return 0;
}
