// Enters and leaves a kernel, and logs its scalar accesses, which are too many to announce one by one.
#include <csetjmp>
#include <cstdlib>
#include <cstring>

#include "opsim/kernel/exchange.h"
#include "opsim/kernel/form_numbers.h"

#define OPSIM_EXPORT extern "C" __attribute__((visibility("default")))

extern "C" void opsim_kernel_entry(const opsim_kernel::Argument* arguments);

namespace opsim_kernel {
namespace {

// A run is a range of bytes. A group is the runs that one line read, or wrote, through one lease.
struct Run {
    int64_t group, start, end;
};

struct Group {
    int64_t file, line, region, lease, dtype, isWrite, origin, start, end, runCount, lastRun;
};

// Region 0 is UB. The others are the launch's allocations.
struct Region {
    int64_t address, size;
};

// The layout is that of library.py.
struct Exchange {
    int64_t form, groupCount, file, line;
    int64_t words[kMostWords];
    int64_t runCount;
    Group groups[kMostGroups];
    Run runs[kMostRuns];
};

struct Launch {
    int (*answer)();
    const Argument* arguments;
    const Region* regions;
    int64_t regionCount, blockCount, ubBytes;
    uint8_t* workspace;
    uint64_t tilingKey;
};

struct RunningCore : Core {
    std::jmp_buf exit;
};

// An element that was handed out by reference. Only a change shows that it was written.
struct Reference {
    Group access;
    const uint8_t* address;
    uint8_t before[16];
};

Exchange exchange;
Launch launch;
Reference reference;
uint8_t** writtenMarks;  // for each region, a byte for each of its bytes that the log shows as written
int64_t recentGroup;
int64_t recentRegion = 1;

void Answer(int form, Site site);

void ClearLog()
{
    for (int64_t index = 0; index < exchange.runCount; ++index) {
        const Run& run = exchange.runs[index];
        const Group& group = exchange.groups[run.group];
        if (group.isWrite) {
            std::memset(writtenMarks[group.region] + run.start, 0, run.end - run.start);
        }
    }
    exchange.groupCount = exchange.runCount = recentGroup = 0;
}

bool IsSameGroup(const Group& left, const Group& right)
{
    return left.line == right.line && left.isWrite == right.isWrite && left.lease == right.lease &&
           left.region == right.region && left.file == right.file && left.dtype == right.dtype;
}

Group& GroupOf(const Group& access)
{
    // A loop visits its lines in turn, so the search starts from the last one that was found.
    for (int64_t step = 0; step < exchange.groupCount; ++step) {
        if (IsSameGroup(exchange.groups[recentGroup], access)) {
            return exchange.groups[recentGroup];
        }
        recentGroup = recentGroup + 1 == exchange.groupCount ? 0 : recentGroup + 1;
    }
    recentGroup = exchange.groupCount++;
    return exchange.groups[recentGroup] = access;
}

void Log(const Group& access)
{
    uint8_t*& marks = writtenMarks[access.region];
    if (access.isWrite) {
        if (marks == nullptr) {
            marks = static_cast<uint8_t*>(std::calloc(launch.regions[access.region].size, 1));
        }
        for (int64_t byte = access.start; byte < access.end; ++byte) {
            marks[byte] = 1;
        }
    } else if (marks != nullptr && marks[access.start] && marks[access.end - 1]) {
        return;
    }
    Group& group = GroupOf(access);
    group.start = access.start < group.start ? access.start : group.start;
    group.end = access.end > group.end ? access.end : group.end;
    Run& last = exchange.runs[group.lastRun];
    if (group.runCount > 0 && last.start <= access.start && access.start <= last.end) {
        last.end = access.end > last.end ? access.end : last.end;
        return;
    }
    group.runCount += 1;
    group.lastRun = exchange.runCount++;
    exchange.runs[group.lastRun] = {recentGroup, access.start, access.end};
}

void LogReference()
{
    if (reference.address != nullptr) {
        Group& access = reference.access;
        access.isWrite = std::memcmp(reference.before, reference.address, access.end - access.start) != 0;
        reference.address = nullptr;
        Log(access);
    }
}

void Answer(int form, Site site)
{
    exchange.form = form;
    exchange.file = reinterpret_cast<int64_t>(site.file);
    exchange.line = site.line;
    // Other cores may run before the answer comes.
    Core* asking = core;
    int shouldStop = launch.answer();
    core = asking;
    if (shouldStop) {
        std::longjmp(static_cast<RunningCore*>(core)->exit, 1);
    }
}

void* Touch(Site site, Group access, uint8_t* base, Use use)
{
    LogReference();
    if (exchange.groupCount + 2 > kMostGroups || exchange.runCount + 2 > kMostRuns) {
        Answer(kReadScalarLog, site);
    }
    uint8_t* address = base + access.start;
    if (use == Use::kReference && access.end - access.start <= 16) {
        reference.access = access;
        reference.address = address;
        std::memcpy(reference.before, address, access.end - access.start);
    } else {
        Log(access);
    }
    return address;
}

Group AccessOf(Site site, int64_t region, int64_t lease, int dtype, Use use, int64_t origin, int64_t start,
               int size)
{
    int64_t file = reinterpret_cast<int64_t>(site.file);
    return {file, site.line, region, lease, dtype, use == Use::kWrite, origin, start, start + size, 0, 0};
}

bool Holds(int64_t region, int64_t address, int size)
{
    const Region& held = launch.regions[region];
    return address >= held.address && address <= held.address + held.size - size;
}

}  // namespace

Core* core;

const int64_t* Call(int form, Site site, const int64_t* words, int count)
{
    LogReference();
    std::memcpy(exchange.words, words, count * sizeof(int64_t));
    Answer(form, site);
    return exchange.words;
}

void* TouchLocal(Site site, int64_t origin, int64_t lease, int64_t index, int dtype, int size, Use use)
{
    int64_t start = origin + index * size;
    if (lease == kNoBuffer || start < 0 || start > launch.ubBytes - size) {
        const int64_t words[] = {origin, lease, dtype, index, use == Use::kWrite};
        Call(kMissLocalElement, site, words, 5);
    }
    return Touch(site, AccessOf(site, 0, lease, dtype, use, origin, start, size), core->ub, use);
}

void* TouchGlobal(Site site, int64_t base, int64_t origin, int64_t index, int dtype, int size, Use use)
{
    int64_t address = origin + index * size;
    for (int64_t tried = 1; !Holds(recentRegion, address, size); ++tried) {
        if (tried >= launch.regionCount) {
            const int64_t words[] = {origin, base, dtype, index, use == Use::kWrite};
            Call(kMissGlobalElement, site, words, 5);
        }
        recentRegion = recentRegion + 1 == launch.regionCount ? 1 : recentRegion + 1;
    }
    int64_t first = launch.regions[recentRegion].address;
    Group access = AccessOf(site, recentRegion, kPlainAddress, dtype, use, origin - first, address - first, size);
    return Touch(site, access, reinterpret_cast<uint8_t*>(first), use);
}

OPSIM_EXPORT Exchange* opsim_kernel_exchange()
{
    return &exchange;
}

OPSIM_EXPORT void opsim_kernel_clear_log()
{
    ClearLog();
}

OPSIM_EXPORT void opsim_kernel_begin(const Launch* given)
{
    launch = *given;
    recentRegion = 1;
    reference.address = nullptr;
    writtenMarks = static_cast<uint8_t**>(std::calloc(launch.regionCount, sizeof(uint8_t*)));
}

OPSIM_EXPORT void opsim_kernel_end()
{
    ClearLog();
    for (int64_t region = 0; region < launch.regionCount; ++region) {
        std::free(writtenMarks[region]);
    }
    std::free(writtenMarks);
}

// A kernel is stopped by a jump, since it is compiled without exceptions.
OPSIM_EXPORT void opsim_kernel_run_core(int64_t index, uint8_t* ub)
{
    RunningCore running{{index, launch.blockCount, ub, launch.ubBytes, launch.workspace, launch.tilingKey}};
    core = &running;
    if (setjmp(running.exit) == 0) {
        opsim_kernel_entry(launch.arguments);
        LogReference();
    }
}

}  // namespace opsim_kernel
