// The headers and the small calls that CANN's examples use. It exits with the number of the line that fails.
#include <cmath>
#include <initializer_list>

#include "acl/acl_op.h"
#include "acl/acl_op_compiler.h"
#include "aclnnop/level2/aclnn_neg.h"

#define CHECK(condition) if (!(condition)) return __LINE__

int main() {
    float values[] = {1, 2, 3, 4};
    aclDataBuffer* buffer = aclCreateDataBuffer(values, sizeof values);
    CHECK(aclGetDataBufferAddr(buffer) == values && aclGetDataBufferSizeV2(buffer) == 16);
    CHECK(!aclUpdateDataBuffer(buffer, nullptr, (1ull << 32) + 3) && !aclGetDataBufferAddr(buffer));
    CHECK(aclGetDataBufferSize(buffer) == 3 && !aclGetDataBufferAddr(nullptr) && !aclGetDataBufferSizeV2(nullptr));
    CHECK(!aclDestroyDataBuffer(buffer) && aclDestroyDataBuffer(nullptr) == ACL_ERROR_INVALID_PARAM);
    CHECK(aclFloatToFloat16(NAN) == 0x7BFF && aclFloatToFloat16(-INFINITY) == 0xFBFF);

    CHECK(aclnnInit("absent.json") == OK && !aclrtSetDevice(0));
    float *source, *target;
    void* address;
    CHECK(!aclrtMalloc((void**)&source, 16, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(!aclrtMalloc((void**)&target, 16, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(!aclrtMemcpy(source, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE));
    const int64_t one = 1, three = 3, four = 4;
    aclTensor* self = aclCreateTensor(&three, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &four, 1, source);
    aclTensor* out = aclCreateTensor(&three, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &four, 1, nullptr);
    CHECK(!aclSetRawTensorAddr(out, target));
    uint64_t size;
    aclOpExecutor* executor;
    CHECK(!aclnnNegGetWorkspaceSize(self, out, &size, &executor) && !aclnnNeg(nullptr, size, executor, nullptr));
    // The queued launch keeps the three elements that it was given.
    for (aclTensor* tensor : {self, out}) {
        CHECK(!aclInitTensor(tensor, &one, 1, ACL_FLOAT, nullptr, 3, ACL_FORMAT_ND, nullptr, 0, nullptr));
    }
    CHECK(!aclGetRawTensorAddr(out, &address) && address == target);
    CHECK(!aclnnNegGetWorkspaceSize(self, out, &size, &executor) && !aclnnNeg(nullptr, size, executor, nullptr));
    CHECK(!aclrtSynchronizeStream(nullptr) && !aclrtMemcpy(values, 16, target, 16, ACL_MEMCPY_DEVICE_TO_HOST));
    CHECK(values[0] == -1 && values[1] == -2 && values[2] == -3 && values[3] == -4);
    CHECK(aclInitTensor(nullptr, &one, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &one, 1, source) == 161001);
    CHECK(!aclDestroyTensor(self) && !aclDestroyTensor(out) && !aclrtFree(source) && !aclrtFree(target));
    return aclnnFinalize();
}
