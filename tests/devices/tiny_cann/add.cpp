// aclnnAdd for contiguous float32 and int32. TINY_FAULT makes int32, or one size, misbehave.
// With TINY_STRAY set to out, self or workspace, it also writes the byte TINY_AT places past the end of that.
#include <unistd.h>

#include <cstdio>

#include "lookup.h"
#include "objects.h"

const uint64_t kWorkspaceBytes = 100;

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

static void run(const Executor& call, char* workspace, Stream* stream) {
    int64_t size = 1;
    for (int64_t length : call.out.shape) size *= length;
    if (size == 13) {
        std::printf("kernel: thirteen elements\n");
        if (is_set("TINY_FAULT", "hang")) stream->is_stuck = true;
        if (is_set("TINY_FAULT", "abort")) std::abort();
        if (is_set("TINY_FAULT", "segfault")) *static_cast<volatile int*>(nullptr) = 0;
        if (is_set("TINY_FAULT", "device-timeout")) {
            unread_errors += "The kernel was stopped after " + std::to_string(op_timeout_seconds) + " s.\n";
            stream->status = number_in("TINY_STATUS");
        }
        while (is_set("TINY_FAULT", "wedge")) sleep(1);
    }
    if (is_set("TINY_STRAY", "out")) call.out.data[4 * size + number_in("TINY_AT")] = 9;
    if (is_set("TINY_STRAY", "self")) call.self.data[4 * size + number_in("TINY_AT")] = 9;
    if (is_set("TINY_STRAY", "workspace")) workspace[kWorkspaceBytes + number_in("TINY_AT")] = 9;
    if (is_set("TINY_FAULT", "whole-blocks")) size += -size & 7;
    if (is_set("TINY_FAULT", "copies-too-much")) std::memcpy(call.out.data, call.self.data, 4 * size + 4);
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
        unread_errors += "EZ1001: tiny_cann takes equal shapes of float32 or int32\n";
        return 161002;
    }
    if (const Answer* answer = answer_for(*self)) {
        unread_errors += answer->message;
        if (answer->status) return answer->status;
    }
    *workspace = is_set("TINY_STRAY", "workspace") ? kWorkspaceBytes : 0;
    *executor = new Executor{*self, *other, *out, *alpha};
    return 0;
}

extern "C" int aclnnAdd(char* workspace, uint64_t, Executor* executor, Stream* stream) {
    if (!executor) return 161001;
    const Executor call = *executor;
    delete executor;
    const Answer* answer = answer_for(call.self);
    if (answer && answer->launch_status) return answer->launch_status;
    stream->queue.push_back([call, workspace, stream] { run(call, workspace, stream); });
    return 0;
}
