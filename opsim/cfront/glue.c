/* Carries each call to the simulator's process as a name and a row of 64-bit words.
 * The simulator reads and writes this process's memory through /proc/self/mem. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NAME_BYTES = 128, MOST_WORDS = 64, CHILD_CONTROL = 3, POLL_NANOSECONDS = 200000 };
enum { REPLY_RETURN, REPLY_ALLOCATE, REPLY_NEW_ARRAY, REPLY_FREE };

extern char** environ;
extern void* _Znam(size_t) __attribute__((weak)); /* operator new[], if the program is C++ */

static pthread_once_t once = PTHREAD_ONCE_INIT;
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
static ssize_t receive(int64_t reply[2]) {
    int64_t deadline = now() + POLL_NANOSECONDS;
    for (;;) {
        ssize_t done = recv(channel, reply, 2 * sizeof *reply, now() < deadline ? MSG_DONTWAIT : 0);
        if (done >= 0 || (errno != EINTR && errno != EAGAIN)) return done;
        sched_yield();
    }
}

static void exchange(const void* request, size_t size, int64_t reply[2]) {
    ssize_t done;
    do done = send(channel, request, size, MSG_NOSIGNAL); while (done < 0 && errno == EINTR);
    if (done >= 0) done = receive(reply);
    if (done == 0) errno = 0;
    if (done <= 0) give_up("lost the simulator");
}

static int64_t call(const char* name, const int64_t* words, size_t count) {
    struct { char name[NAME_BYTES]; int64_t words[MOST_WORDS]; } request;
    int64_t reply[2];
    int callers_errno = errno;
    if (channel < 0) open_channel();
    strncpy(request.name, name, NAME_BYTES);
    memcpy(request.words, words, count * sizeof *words);
    exchange(&request, NAME_BYTES + count * sizeof *words, reply);
    while (reply[0] != REPLY_RETURN) {
        void* memory = NULL;
        if (reply[0] == REPLY_FREE) free((void*)(intptr_t)reply[1]);
        else if (reply[0] == REPLY_NEW_ARRAY && _Znam) memory = _Znam((size_t)reply[1]);
        else if (posix_memalign(&memory, 64, (size_t)reply[1])) memory = NULL;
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
