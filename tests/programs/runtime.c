/* Plain C, through the less common calls. */
#include <pthread.h>
#include <stdio.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_addmm.h"

static void* read_error(void* unused) { return (void*)aclGetRecentErrMsg(); }

int main(void) {
    int64_t shape[] = {2, 2}, *dims;
    uint64_t size, rank;
    aclOpExecutor* executor;
    aclrtStream stream;
    aclrtEvent event;
    unsigned char* pinned;
    void *device, *other_thread_s;
    pthread_t thread;
    aclFloat16 half = aclFloatToFloat16(1.5f);
    aclInit(NULL);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtCreateEvent(&event);
    aclrtMalloc(&device, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMallocHost((void**)&pinned, 16);
    aclrtMemsetAsync(device, 16, 42, 16, stream);
    aclrtMemcpyAsync(pinned, 16, device, 16, ACL_MEMCPY_DEVICE_TO_HOST, stream);
    aclrtRecordEvent(event, stream);
    aclrtSynchronizeEvent(event);
    aclTensor* matrix = aclCreateTensor(shape, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 2, device);
    aclScalar* factor = aclCreateScalar(&half, ACL_FLOAT16);
    aclGetViewStrides(matrix, &dims, &rank);
    printf("%s %d %g %d %d\n", aclrtGetSocName(), pinned[15], aclFloat16ToFloat(half), (int)dims[0], (int)rank);
    printf("%d\n", aclnnAddmmGetWorkspaceSize(NULL, matrix, matrix, factor, factor, matrix, 0, &size, &executor));
    pthread_create(&thread, NULL, read_error, NULL);
    pthread_join(thread, &other_thread_s);
    printf("%s%s\n", aclGetRecentErrMsg(), other_thread_s ? "shared" : "per thread");
    return aclrtFreeHost(pinned);
}
