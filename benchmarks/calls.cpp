// Makes the call in call.h as a test program does, with new buffers and copies each time, and prints its seconds.
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "acl/acl.h"
#include "call.h"

static std::vector<std::function<void()>> afterwards;
static std::vector<char> zeros(1 << 27), results(1 << 27);

static void check(int status) {
    if (status) std::printf("%d: %s\n", status, aclGetRecentErrMsg()), std::exit(1);
}

static aclTensor* create(aclDataType dtype, std::vector<int64_t> shape, bool is_output) {
    size_t size = aclDataTypeSize(dtype);
    for (int64_t length : shape) size *= length;
    void* address;
    check(aclrtMalloc(&address, size, ACL_MEM_MALLOC_HUGE_FIRST));
    if (!is_output) check(aclrtMemcpy(address, size, zeros.data(), size, ACL_MEMCPY_HOST_TO_DEVICE));
    afterwards.push_back([=] {
        if (is_output) check(aclrtMemcpy(results.data(), size, address, size, ACL_MEMCPY_DEVICE_TO_HOST));
        check(aclrtFree(address));
    });
    size_t rank = shape.size();
    return aclCreateTensor(shape.data(), rank, dtype, nullptr, 0, ACL_FORMAT_ND, shape.data(), rank, address);
}

template <class T>
static T* owned(T* object, aclnnStatus (*destroy)(const T*)) {
    afterwards.push_back([=] { check(destroy(object)); });
    return object;
}

static aclTensor* tensor(aclTensor* made) { return owned(made, aclDestroyTensor); }
static aclScalar* scalar(float value) { return owned(aclCreateScalar(&value, ACL_FLOAT), aclDestroyScalar); }

static aclTensorList* tensors(std::vector<aclTensor*> items) {
    return owned(aclCreateTensorList(items.data(), items.size()), aclDestroyTensorList);
}

static aclIntArray* integers(std::vector<int64_t> items) {
    return owned(aclCreateIntArray(items.data(), items.size()), aclDestroyIntArray);
}

int main(int, char** argv) {
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    int calls = std::atoi(argv[1]);
    auto began = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
        uint64_t size;
        aclOpExecutor* executor;
        void* workspace = nullptr;
        check(PLAN(&size, &executor));
        if (size) check(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
        check(LAUNCH(workspace, size, executor, nullptr));
        check(aclrtSynchronizeStream(nullptr));
        if (size) check(aclrtFree(workspace));
        for (auto& step : afterwards) step();
        afterwards.clear();
    }
    std::printf("[%g, 0]\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / calls);
}
