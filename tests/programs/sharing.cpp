// Memory that the host, streams and workspaces share. Each argument names a scenario to run.
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_addmm.h"
#include "aclnnop/aclnn_neg.h"

#define CHECK(condition) ((condition) ? (void)0 : (std::printf("line %d failed\n", __LINE__), std::exit(3)))
#define CALL(call) CHECK((call) == ACL_SUCCESS)

const size_t BYTES = 32, BLOCK = 1 << 15, FLOATS = BLOCK / 4;
const aclrtMemcpyKind UP = ACL_MEMCPY_HOST_TO_DEVICE, DOWN = ACL_MEMCPY_DEVICE_TO_HOST;

static void fill(float* device, float value, size_t count = FLOATS) {
    std::vector<float> values(count, value);
    CALL(aclrtMemcpy(device, 4 * count, values.data(), 4 * count, UP));
}

static float first(float* device, size_t count = 1) {
    std::vector<float> values(count);
    CALL(aclrtMemcpy(values.data(), 4 * count, device, 4 * count, DOWN));
    return values[0];
}

// Two rows of four, which by default are contiguous.
struct View {
    float* data;
    int64_t row = 4, column = 1;
    View(float* data) : data(data) {}
    View(float* data, int64_t row, int64_t column) : data(data), row(row), column(column) {}
    aclTensor* tensor() const {
        const int64_t shape[] = {2, 4}, strides[] = {row, column}, storage = row + 3 * column + 1;
        return aclCreateTensor(shape, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, &storage, 1, data);
    }
};

static View every_other(float* data) { return View(data, 8, 2); }

// Only a strided view needs the workspace.
static void negate(View from, View to, aclrtStream stream, float* workspace = nullptr) {
    aclTensor *self = from.tensor(), *out = to.tensor();
    uint64_t size;
    aclOpExecutor* executor;
    CALL(aclnnNegGetWorkspaceSize(self, out, &size, &executor));
    CHECK((size > 0) == (workspace != nullptr) && size <= BLOCK);
    CALL(aclnnNeg(workspace, size, executor, stream));
    CALL(aclDestroyTensor(self) + aclDestroyTensor(out));
}

// a holds ones, and b, c and the workspaces v and w have never been written.
struct Bench {
    float *a, *b, *c, *v, *w, *host;
    aclrtStream one, two, three;
    aclrtEvent event;

    Bench() {
        for (float** block : {&a, &b, &c, &v, &w}) CALL(aclrtMalloc((void**)block, BLOCK, ACL_MEM_MALLOC_HUGE_FIRST));
        for (aclrtStream* stream : {&one, &two, &three}) CALL(aclrtCreateStream(stream));
        CALL(aclrtMallocHost((void**)&host, BLOCK));
        CALL(aclrtCreateEvent(&event));
        for (size_t at = 0; at < FLOATS; ++at) host[at] = 5;
        fill(a, 1);
    }

    ~Bench() {
        for (aclrtStream stream : {one, two, three}) sync(stream), CALL(aclrtDestroyStream(stream));
        for (float* block : {a, b, c, v, w}) CALL(aclrtFree(block));
        if (host) CALL(aclrtFreeHost(host));
        CALL(aclrtDestroyEvent(event));
    }

    void sync(aclrtStream stream) { CALL(aclrtSynchronizeStream(stream)); }
    void order(aclrtStream before, aclrtStream after) {
        CALL(aclrtRecordEvent(event, before));
        CALL(aclrtStreamWaitEvent(after, event));
    }
    void copy(float* dst, float* src, aclrtStream stream, size_t bytes = BLOCK) {
        CALL(aclrtMemcpyAsync(dst, bytes, src, bytes, ACL_MEMCPY_DEFAULT, stream));
    }
    void free_host() { CALL(aclrtFreeHost(host)), host = nullptr; }

    // Adds beta times a square at `target` to a product of ones, in place.
    void accumulate(float* target, float beta) {
        const int64_t shape[] = {2, 2};
        float alpha = 1;
        auto square = [&](float* at) { return aclCreateTensor(shape, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 2, at); };
        aclTensor *self = square(target), *ones = square(a);
        aclScalar *left = aclCreateScalar(&beta, ACL_FLOAT), *right = aclCreateScalar(&alpha, ACL_FLOAT);
        uint64_t size;
        aclOpExecutor* executor;
        CALL(aclnnInplaceAddmmGetWorkspaceSize(self, ones, ones, left, right, 0, &size, &executor));
        CALL(aclnnInplaceAddmm(v, size, executor, one));
        CALL(aclDestroyTensor(self) + aclDestroyTensor(ones) + aclDestroyScalar(left) + aclDestroyScalar(right));
    }

    void run(const std::string& name);
};

static volatile float seen;

void Bench::run(const std::string& name) {
    const std::map<std::string, std::function<void()>> scenarios = {
        // Mistakes.
        {"source-freed", [&] { copy(b, host, one), free_host(); }},
        {"destination-freed", [&] { copy(host, a, one), free_host(); }},
        {"source-changed", [&] { copy(b, host, one), host[7] = 9; }},
        {"source-refilled", [&] { copy(b, host, one), host[0] = 9, copy(c, host, one, BYTES); }},
        {"source-copied-over", [&] { copy(b, host, one), CALL(aclrtMemcpy(host, 4, host + 1, 4, ACL_MEMCPY_HOST_TO_HOST)); }},
        {"destination-changed", [&] { copy(host, a, one), host[7] = 9; }},
        {"short-destination-changed", [&] { copy(host, a, one, BYTES), host[7] = 9; }},
        {"destination-read", [&] { copy(host, a, one), seen = host[FLOATS - 1]; }},
        {"small-destination-read", [&] {
             free_host(), CALL(aclrtMallocHost((void**)&host, BYTES));
             copy(host, a, one, BYTES), sync(two), seen = host[0];
         }},
        {"destination-copied-on", [&] { copy(host, a, one, BYTES), CALL(aclrtMemcpy(b, 4, host, 4, UP)); }},
        {"destination-made-a-scalar", [&] { copy(host, a, one, BYTES), aclDestroyScalar(aclCreateScalar(host, ACL_FLOAT)); }},
        {"copy-past-pinned", [&] { free_host(), CALL(aclrtMallocHost((void**)&host, 8)), copy(b, host, one, BYTES); }},
        {"workspace-is-input", [&] { negate(every_other(a), b, one, a); }},
        {"workspace-is-output", [&] { negate(every_other(a), b + 8, one, b); }},
        {"workspace-is-later-input", [&] { fill(w, 2), negate(every_other(a), b, one, w), negate(w + 8, c, one); }},
        {"workspace-is-accumulator", [&] { fill(w, 2), negate(every_other(a), b, one, w), accumulate(w, 1); }},
        {"workspace-is-result", [&] { negate(a, w, one), negate(every_other(a), b, one, w), sync(one), first(w, FLOATS); }},
        {"workspace-is-other-stream's-tensor", [&] { negate(a, w, one), negate(every_other(a), b, two, w); }},
        {"workspace-on-two-streams", [&] { negate(every_other(a), b, one, w), negate(every_other(a), c, two, w + 8); }},
        {"write-read", [&] { negate(a, b, one), negate(b, c, two); }},
        {"read-write", [&] { negate(a, b, one), CALL(aclrtMemsetAsync(a + 7, 4, 0, 4, nullptr)), sync(nullptr); }},
        {"write-write", [&] { negate(a, b, one), copy(b, a, two); }},
        {"strided-views-meet", [&] { negate(a, every_other(b), one, v), negate(a, View(b + 1, 16, 3), two, w); }},
        {"pinned-on-two-streams", [&] { copy(host, a, one), copy(b, host, two); }},
        {"pageable-on-other-stream", [&] { float value; negate(a, b, one), copy(&value, b, two, 4); }},
        {"event-too-early", [&] { order(one, two), negate(a, b, one), negate(b, c, two); }},
        {"event-of-other-stream", [&] { negate(a, b, one), order(three, two), negate(b, c, two); }},
        {"wrong-stream-synchronised", [&] { negate(a, b, one), sync(two), negate(b, c, two); }},

        // Faults that are the program's own.
        {"segfault", [&] { copy(host, a, one), seen = *(volatile float*)mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }},
        {"own-handler", [&] { signal(SIGSEGV, [](int) { _exit(9); }), run("segfault"); }},

        // Correct programs.
        {"pageable-is-copied-at-once", [&] {
             std::vector<float> values(8, 3);
             copy(b, values.data(), one, BYTES), values[0] = 9, negate(b, c, one), copy(values.data(), c, one, BYTES);
             CHECK(values[0] == -3), negate(c, b, two);
         }},
        {"round-trips", [&] {
             for (int trip = 0; trip < 3; ++trip) copy(b, host, one), negate(b, c, one), copy(host, c, one, BYTES);
             sync(one), CHECK(host[0] == -5), host[0] = 1;
         }},
        {"source-is-read", [&] { copy(b, host, one), CHECK(host[0] == 5); }},
        {"rest-of-pinned-block", [&] {
             int ends[2];
             copy(host + 1, a, one, BLOCK - 8), host[0] = 2;
             CHECK(!pipe(ends) && write(ends[1], host, 4) == 4 && read(ends[0], host + FLOATS - 1, 4) == 4);
             sync(one), CHECK(write(ends[1], host + FLOATS / 2, 4) == 4 && host[FLOATS / 2] == 1 && host[FLOATS - 1] == 2);
         }},
        {"aborted-copy", [&] { copy(host, a, one), CALL(aclrtStreamAbort(one)), CHECK(host[0] == 5), fill(a, 2); }},
        {"one-workspace", [&] { negate(every_other(a), b, one, w), negate(every_other(a), c, one, w); }},
        {"pool", [&] {
             negate(a, w, one), negate(w, b, one), negate(every_other(a), c, one, w);
             negate(b, every_other(w), one, v), sync(one), CHECK(first(w, 64) == -1);
         }},
        {"ignored-operand", [&] { fill(w, 2), negate(every_other(a), b, one, w), accumulate(w, 0); }},
        {"workspace-is-inspected", [&] { fill(w, 2), negate(every_other(a), b, one, w), sync(one), first(w, FLOATS); }},
        {"workspace-between-rows", [&] { negate(View(a, FLOATS - 4, 1), b, one, a + 8); }},
        {"disjoint-views", [&] {
             negate(a, every_other(b), one, v), negate(a, every_other(b + 1), two, w), negate(a, b + 16, three);
         }},
        {"events", [&] {
             for (int round = 0; round < 3; ++round) {
                 copy(b, host, one), order(one, two), negate(every_other(b), c, two, w), order(two, three);
                 negate(every_other(c), b, three, w), order(three, one);
             }
         }},
        {"syncs", [&] {
             aclrtStreamStatus status;
             negate(a, b, one), sync(one), negate(a, b, two), CALL(aclrtSynchronizeDevice());
             negate(a, b, one), CALL(aclrtRecordEvent(event, one)), negate(a, c, one), CALL(aclrtSynchronizeEvent(event));
             negate(a, b, two), CALL(aclrtStreamQuery(two, &status)), negate(a, b, three);
         }},
        {"threads", [&] {
             std::vector<std::thread> threads;
             for (int count = 0; count < 4; ++count) threads.emplace_back([] { CALL(aclrtSetDevice(0)), Bench().run("round-trips"); });
             for (auto& thread : threads) thread.join();
         }},
        {"fork", [&] {
             int status;
             pid_t child = fork();
             CALL(aclrtSetDevice(0)), Bench().run("round-trips");
             if (!child) _exit(0);
             CHECK(wait(&status) == child && status == 0);
         }},
    };
    scenarios.at(name)();
}

int main(int argc, char** argv) {
    CALL(aclInit(nullptr));
    CALL(aclrtSetDevice(0));
    for (int at = 1; at < argc; ++at) {
        std::fprintf(stderr, "scenario %s\n", argv[at]);
        Bench().run(argv[at]);
    }
    return aclFinalize();
}
