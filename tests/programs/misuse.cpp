// One small aclnnSqrt, with the mistake that the first argument names.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "acl/acl.h"
#include "aclnnop/aclnn_sqrt.h"

int main(int argc, char** argv) {
    const std::string mistake = argc > 1 ? argv[1] : "";
    const int64_t shape[] = {64};
    float host[64];
    for (int i = 0; i < 64; ++i) host[i] = i * i;
    aclrtStream stream;
    void *source, *target, *workspace;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtMalloc(&source, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&target, sizeof host - (mistake == "buffer-too-small" ? 4 : 0), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(source, 4096, host, mistake == "copy-past-allocation" ? 4096 : sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    aclTensor* self = aclCreateTensor(shape, 1, aclDataType::ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 1,
                                      mistake == "host-pointer" ? host : source);
    aclTensor* out = aclCreateTensor(shape, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 1, target);
    uint64_t size;
    aclOpExecutor* executor;
    if (mistake == "unlaunched") aclnnSqrtGetWorkspaceSize(self, out, &size, &executor);
    if (aclnnSqrtGetWorkspaceSize(self, out, &size, &executor)) return 3;
    aclrtMalloc(&workspace, size / (mistake == "workspace" ? 2 : 1), ACL_MEM_MALLOC_HUGE_FIRST);
    aclnnSqrt(workspace, size, executor, stream);
    if (mistake == "executor-reused") aclnnSqrt(workspace, size, executor, stream);
    if (mistake == "freed-before-sync") aclrtFree(workspace);
    if (mistake != "read-before-sync") aclrtSynchronizeStream(stream);
    aclrtMemcpy(host, sizeof host, target, 16, ACL_MEMCPY_DEVICE_TO_HOST);
    std::printf("root of 9: %g\n", host[3]);
    std::fflush(stdout);
    if (mistake == "abort") std::abort();
    if (mistake == "exit") std::exit(7);
    while (mistake == "spin") {}
    aclrtDestroyStream(stream);
    if (mistake != "freed-before-sync") aclrtFree(workspace);
    if (mistake != "leak") aclrtFree(source);
    if (mistake == "double-free") aclrtFree(source);
    aclrtFree(target);
    aclDestroyTensor(self);
    aclDestroyTensor(out);
    aclrtResetDevice(0);
    return aclFinalize();
}
