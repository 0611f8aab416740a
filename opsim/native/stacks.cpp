// Prints the stack of a process that crashes or is stopped. Python turns the offsets into files and lines.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

namespace {
constexpr int kMostFrames = 256;
constexpr int kInterruptedFrame = 2;  // after the handler's own and the system's
char handler_stack[1 << 20];          // A stack overflow leaves no room on the ordinary one.

void PrintStackAndExit(int number, siginfo_t* details, void*)
{
    void* frames[kMostFrames];
    int count = backtrace(frames, kMostFrames);
    dprintf(STDERR_FILENO, "\nopsim-signal %d %lx\n", number, reinterpret_cast<unsigned long>(details->si_addr));
    for (int depth = kInterruptedFrame; depth < count; ++depth) {
        // A return address may already belong to the next line.
        char* address = static_cast<char*>(frames[depth]) - (depth > kInterruptedFrame ? 1 : 0);
        Dl_info owner;
        if (dladdr(address, &owner) != 0) {
            dprintf(STDERR_FILENO, "opsim-frame %lx %s %s\n", address - static_cast<char*>(owner.dli_fbase),
                    owner.dli_sname != nullptr ? owner.dli_sname : "-", owner.dli_fname);
        }
    }
    exit(number);  // Only exit saves gcov's counters.
}
}  // namespace

extern "C" void opsim_print_stack_on(int number)
{
    void* frame;
    backtrace(&frame, 1);  // Its first call loads a library, which a handler must not do.
    stack_t stack = {};
    stack.ss_sp = handler_stack;
    stack.ss_size = sizeof handler_stack;
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = PrintStackAndExit;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(number, &action, nullptr);
}
