/* Carries each call to the simulator's process as a name and a row of 64-bit words.
 * The simulator reads and writes this process's memory through /proc/self/mem. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NAME_BYTES = 128, MOST_WORDS = 128, CHILD_CONTROL = 3, POLL_NANOSECONDS = 200000 };
enum { REPLY_RETURN, REPLY_ALLOCATE, REPLY_NEW_ARRAY, REPLY_FREE, REPLY_ALLOCATE_PAGES, REPLY_GUARD, REPLY_UNGUARD };

extern char** environ;
extern void* _Znam(size_t) __attribute__((weak)); /* operator new[], if the program is C++ */

static pthread_once_t once = PTHREAD_ONCE_INIT, faults_once = PTHREAD_ONCE_INIT;
static struct sigaction programs_action;
static pthread_key_t closer;
static int control = -1;
static pid_t server, starter;
static __thread int channel = -1; /* one for each thread, so that one may wait while others call */

static void give_up(const char* what) {
    fprintf(stderr, "opsim: %s: %s\n", what, errno ? strerror(errno) : "it has ended");
    fflush(NULL);
    _exit(70);
}

static void close_channel(void* unused) {
    (void)unused;
    if (channel >= 0) close(channel);
    channel = -1;
}

static void after_fork(void) { close_channel(NULL); }

static void start(void) {
    const char* inherited = getenv("OPSIM_CONTROL_FD");
    char* command[] = {OPSIM_PYTHON, "-P", "-m", OPSIM_SERVER, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];
    pthread_key_create(&closer, close_channel);
    pthread_atfork(NULL, NULL, after_fork);
    if (inherited) {
        control = atoi(inherited);
        return;
    }
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) give_up("cannot make a socket");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], CHILD_CONTROL);
    errno = posix_spawn(&server, command[0], &actions, NULL, command, environ);
    if (errno) give_up("cannot start " OPSIM_PYTHON "; run `opsim-test sdk` again");
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    control = ends[0];
    starter = getpid();
}

static void open_channel(void) {
    union { struct cmsghdr header; char bytes[CMSG_SPACE(2 * sizeof(int))]; } rights;
    int64_t pid = getpid();
    struct iovec data = {&pid, sizeof pid};
    struct msghdr message;
    int ends[2], passed[2];
    pthread_once(&once, start);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) give_up("cannot make a socket");
    passed[0] = ends[1];
    passed[1] = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
    if (passed[1] < 0) give_up("cannot open /proc/self/mem");
    memset(&message, 0, sizeof message);
    memset(&rights, 0, sizeof rights);
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = rights.bytes;
    message.msg_controllen = sizeof rights.bytes;
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    rights.header.cmsg_len = CMSG_LEN(sizeof passed);
    memcpy(CMSG_DATA(&rights.header), passed, sizeof passed);
    if (sendmsg(control, &message, MSG_NOSIGNAL) < 0) give_up("cannot reach the simulator");
    close(passed[0]);
    close(passed[1]);
    channel = ends[0];
    pthread_setspecific(closer, &closer);
}

/* The simulator prints its warnings about leaks as it ends, which should be before the shell's prompt. */
__attribute__((destructor)) static void stop(void) {
    if (starter != getpid()) return;
    shutdown(control, SHUT_WR);
    waitpid(server, NULL, 0);
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Most answers come sooner than a sleeping core wakes up, so this polls for a moment first. */
static ssize_t receive(int64_t reply[3]) {
    int64_t deadline = now() + POLL_NANOSECONDS;
    for (;;) {
        ssize_t done = recv(channel, reply, 3 * sizeof *reply, now() < deadline ? MSG_DONTWAIT : 0);
        if (done >= 0 || (errno != EINTR && errno != EAGAIN)) return done;
        sched_yield();
    }
}

static void exchange(const void* request, size_t size, int64_t reply[3]) {
    ssize_t done;
    do done = send(channel, request, size, MSG_NOSIGNAL); while (done < 0 && errno == EINTR);
    if (done >= 0) done = receive(reply);
    if (done == 0) errno = 0;
    if (done <= 0) give_up("lost the simulator");
}

static int64_t call(const char* name, const int64_t* words, size_t count);

/* The destination of a queued copy is made inaccessible, so that a use of it before the sync comes here.
 * Any other fault goes where it would have gone without us. */
static void on_fault(int number, siginfo_t* fault, void* context) {
    const int64_t address = (int64_t)(intptr_t)fault->si_addr, page = sysconf(_SC_PAGESIZE);
    if (fault->si_code == SEGV_ACCERR && call("page fault", &address, 1)) {
        mprotect((void*)(intptr_t)(address - address % page), (size_t)page, PROT_READ | PROT_WRITE);
    } else if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN ||
               (programs_action.sa_flags & SA_RESETHAND)) {
        sigaction(number, &programs_action, NULL);
        if (fault->si_code <= 0) raise(number); /* a real fault comes again by itself */
    } else if (programs_action.sa_flags & SA_SIGINFO) {
        programs_action.sa_sigaction(number, fault, context);
    } else {
        programs_action.sa_handler(number);
    }
}

static void catch_faults(void) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &programs_action);
}

/* Does in this process what the simulator cannot do from outside, and returns any new memory. */
static void* obey(const int64_t request[3]) {
    void *address = (void*)(intptr_t)request[1], *memory = NULL;
    size_t size = (size_t)request[1], alignment = 64;
    switch (request[0]) {
    case REPLY_FREE:
        free(address);
        return NULL;
    case REPLY_GUARD:
        pthread_once(&faults_once, catch_faults);
        mprotect(address, (size_t)request[2], PROT_NONE);
        return NULL;
    case REPLY_UNGUARD:
        mprotect(address, (size_t)request[2], PROT_READ | PROT_WRITE);
        return NULL;
    case REPLY_NEW_ARRAY:
        if (_Znam) return _Znam(size);
        break;
    case REPLY_ALLOCATE_PAGES:
        alignment = (size_t)sysconf(_SC_PAGESIZE);
        break;
    }
    return posix_memalign(&memory, alignment, size) ? NULL : memory;
}

static int64_t call(const char* name, const int64_t* words, size_t count) {
    struct { char name[NAME_BYTES]; int64_t words[MOST_WORDS]; } request;
    int64_t reply[3];
    int callers_errno = errno;
    if (channel < 0) open_channel();
    strncpy(request.name, name, NAME_BYTES);
    memcpy(request.words, words, count * sizeof *words);
    exchange(&request, NAME_BYTES + count * sizeof *words, reply);
    while (reply[0] != REPLY_RETURN) {
        void* memory = obey(reply);
        exchange(&memory, sizeof memory, reply);
    }
    errno = callers_errno;
    return reply[1];
}

static int64_t from_real(double value) {
    int64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

static double to_real(int64_t word) {
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* A call that is not CANN's, such as the launch of one of the program's own kernels. */
int64_t opsim_extension(const char* name, const int64_t* words, size_t count) {
    return call(name, words, count);
}
