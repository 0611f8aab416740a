// Only the runtime calls that a run cannot do without. Device memory is host memory.
#include <unistd.h>

#include <utility>

#include "objects.h"

std::string unread_errors;
unsigned op_timeout_seconds = 0;
static int device = 0;

extern "C" {
const char* aclrtGetSocName() { return is_set("TINY_SOC", "950") ? "Ascend950PR_9599" : "Ascend910B3"; }
const char* aclGetRecentErrMsg() {
    static std::string read;
    read = std::exchange(unread_errors, "");
    return read.empty() ? nullptr : read.c_str();
}
int aclrtSetOpExecuteTimeOut(unsigned seconds) { return op_timeout_seconds = seconds, 0; }
int aclrtSetDevice(int id) { return (device = id) < 2 ? 0 : 107001; }
int aclrtCreateStream(Stream** stream) { return *stream = new Stream, 0; }
int aclrtMalloc(void** address, size_t size, int) { return *address = std::malloc(size), 0; }
int aclrtFree(void* address) { return std::free(address), 0; }
int aclrtMemcpy(void* to, size_t, const void* from, size_t size, int) { return std::memcpy(to, from, size), 0; }

int aclrtSynchronizeStreamWithTimeout(Stream* stream, int milliseconds) {
    for (Work& work : stream->queue) work();
    stream->queue.clear();
    if (stream->status) return std::exchange(stream->status, 0);
    if (!stream->is_stuck && !(device == 1 && is_set("TINY_FAULT", "dead-card"))) return 0;
    usleep(1000 * milliseconds);
    return 507046;
}

Tensor* aclCreateTensor(const int64_t* shape, uint64_t rank, int dtype, const int64_t*, int64_t, int,
                        const int64_t*, uint64_t, char* data) {
    return new Tensor{{shape, shape + rank}, dtype, data};
}
Scalar* aclCreateScalar(const void* value, int dtype) {
    Scalar* scalar = new Scalar{dtype, {}};
    std::memcpy(scalar->bytes, value, dtype == 0 ? 4 : 8);
    return scalar;
}
}
