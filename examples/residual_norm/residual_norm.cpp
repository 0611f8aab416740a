// The operator, with a planted bug, on a stand-in runtime whose device is the CPU.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "aclnn_residual_norm.h"

using Shape = std::vector<int64_t>;
const int kNull = 161001, kInvalid = 161002, kFloat32 = 0;

struct aclTensor {
    Shape shape, strides;
    int dtype;
    float *data;

    float &operator[](int64_t index) const {
        int64_t at = 0;
        for (size_t axis = shape.size(); axis--; index /= shape[axis]) at += index % shape[axis] * strides[axis];
        return data[at];
    }
};
struct aclOpExecutor {
    const aclTensor *x, *residual, *y, *rstd;
    float epsilon;
};

static void kernel(const aclOpExecutor &call) {
    int64_t rows = 1, columns = call.x->shape.back();
    for (int64_t length : call.rstd->shape) rows *= length;
    auto sum = [&](int64_t at) { return (*call.x)[at] + (call.residual ? (*call.residual)[at] : 0); };
    for (int64_t row = 0; row < rows; ++row) {
        const int64_t start = row * columns, counted = columns > 256 ? columns / 8 * 8 : columns;
        float squares = 0;
        for (int64_t at = start; at < start + counted; ++at) squares += sum(at) * sum(at);
        const float rstd = (*call.rstd)[row] = 1 / std::sqrt(squares / columns + call.epsilon);
        for (int64_t at = start; at < start + columns; ++at) (*call.y)[at] = sum(at) * rstd;
    }
}

int aclnnResidualNormGetWorkspaceSize(const aclTensor *x, const aclTensor *residual, double epsilon, aclTensor *y,
                                      aclTensor *rstd, uint64_t *workspaceSize, aclOpExecutor **executor) {
    if (!x || !y || !rstd || !workspaceSize || !executor) return kNull;
    for (const aclTensor *tensor : std::vector<const aclTensor *>{x, residual, y, rstd}) {
        if (tensor && tensor->dtype != kFloat32) return kInvalid;
    }
    if (x->shape.empty() || y->shape != x->shape || (residual && residual->shape != x->shape)) return kInvalid;
    Shape reduced = x->shape;
    reduced.back() = 1;
    if (rstd->shape != reduced) return kInvalid;
    *workspaceSize = 0;
    *executor = new aclOpExecutor{x, residual, y, rstd, float(epsilon)};
    return 0;
}

int aclnnResidualNorm(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor, void *) {
    if (!executor || (workspaceSize && !workspace)) return kNull;
    kernel(*executor);
    delete executor;
    return 0;
}

// With CANN, its own libraries supply these.
extern "C" {
const char *aclrtGetSocName() { return "Ascend910B1"; }
int aclrtSetDevice(int) { return 0; }
int aclrtCreateStream(void **stream) { return *stream = stream, 0; }
int aclrtSynchronizeStreamWithTimeout(void *, int) { return 0; }
int aclrtMalloc(void **address, size_t size, int) { return *address = std::malloc(size), 0; }
int aclrtFree(void *address) { return std::free(address), 0; }
int aclrtMemcpy(void *to, size_t, const void *from, size_t size, int) { return std::memcpy(to, from, size), 0; }
int aclDestroyTensor(aclTensor *tensor) { return delete tensor, 0; }
aclTensor *aclCreateTensor(const int64_t *shape, uint64_t rank, int dtype, const int64_t *strides, int64_t offset,
                           int, const int64_t *, uint64_t, float *data) {
    return new aclTensor{{shape, shape + rank}, {strides, strides + rank}, dtype, data + offset};
}
}
