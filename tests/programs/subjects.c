// Waits on files and sockets of its own, in one thread for each way to wait, and prints what each is on as
// "thread|file|peer|role". The last line is "asleep".
//
//   subjects DIRECTORY stay     The waits never end.
//   subjects DIRECTORY finish   They end after 150 ms.
//   subjects DIRECTORY disk     Syncs, reads and faults, which need DIRECTORY to be on a disk.
//   subjects DIRECTORY many     Short waits, each for another server.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/threads.h"

#define FILE_SIZE (64 << 20)

static const char* directory;

// ---- What there is to wait on

union address {
  struct sockaddr any;
  struct sockaddr_in ipv4;
  struct sockaddr_in6 ipv6;
  struct sockaddr_un local;
};

struct connection {
  int client;
  int server;
};

static int made(long descriptor) {
  check(descriptor >= 0);
  return (int)descriptor;
}

// The guest of scripts/test-vm has not even a loopback.
static void make_own_network(void) {
  check(unshare(CLONE_NEWNET) == 0);
  const int control = made(socket(AF_INET, SOCK_DGRAM, 0));
  check(ioctl(control, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0);
  check(close(control) == 0);
}

static union address address_of(int socket) {
  union address address = {};
  socklen_t size = sizeof(address);
  check(getsockname(socket, &address.any, &size) == 0);
  return address;
}

// Or -1, as on a host without IPv6.
static int listen_at(union address address, int backlog) {
  const int listener = socket(address.any.sa_family, SOCK_STREAM, 0);
  const socklen_t size = address.any.sa_family == AF_UNIX ? sizeof(address.local) : sizeof(address.ipv6);
  return bind(listener, &address.any, size) == 0 && listen(listener, backlog) == 0 ? listener : -1;
}

static int listen_on_loopback(int backlog) {
  return made(listen_at((union address){.ipv4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}}}, backlog));
}

// A name that starts with @ is abstract.
static int listen_locally(const char* name, int backlog) {
  union address address = {.local = {.sun_family = AF_UNIX}};
  const int is_abstract = name[0] == '@';
  check(snprintf(address.local.sun_path + is_abstract, 100, "%s/%s", directory, name + is_abstract) < 100);
  return made(listen_at(address, backlog));
}

static int connect_to(int listener) {
  const union address address = address_of(listener);
  const int client = made(socket(address.any.sa_family, SOCK_STREAM, 0));
  check(connect(client, &address.any, sizeof(address.local)) == 0);
  return client;
}

static struct connection connection_to(int listener) {
  const int client = connect_to(listener);
  return (struct connection){client, made(accept(listener, NULL, NULL))};
}

static int new_file(const char* path) {
  const int file = made(open(path, O_RDWR | O_CREAT, 0600));
  check(ftruncate(file, FILE_SIZE) == 0);
  return file;
}

static int new_fifo(const char* path) {
  check(mkfifo(path, 0600) == 0);
  return made(open(path, O_RDWR));
}

// Another descriptor for a file, on which both kinds of lock have to wait.
static int locked_file(const char* path) {
  const int holder = new_file(path);
  check(flock(holder, LOCK_EX) == 0 && fcntl(holder, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
  return new_file(path);
}

// ---- The ways to wait. Each has two descriptors.

static void in_read(const int* on) { check(read(on[0], (char[8]){}, 8) > 0); }
static void in_recv(const int* on) { check(recv(on[0], (char[1]){}, 1, 0) > 0); }
static void in_flock(const int* on) { flock(on[0], LOCK_EX); }
static void in_fcntl(const int* on) { fcntl(on[0], F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}); }
static void in_open(const int* on) { openat(on[0], "unopened", O_RDONLY); }
static void in_connect(const int* on) { connect_to(on[0]); }
static void in_sendfile(const int* on) { sendfile(on[0], on[1], NULL, FILE_SIZE); }
static void in_splice(const int* on) { splice(on[0], NULL, on[1], NULL, 1, 0); }
static void in_poll(const int* on) { poll((struct pollfd[]){{on[0], POLLIN, 0}, {on[1], POLLIN, 0}}, 2, -1); }

static void in_send(const int* on) {
  static const char bytes[1 << 16];
  while (send(on[0], bytes, sizeof(bytes), 0) > 0) continue;
}

static void in_select(const int* on) {
  fd_set set;
  FD_ZERO(&set);
  FD_SET(on[0], &set);
  FD_SET(on[1], &set);
  select(FD_SETSIZE, &set, NULL, NULL, NULL);
}

static void in_epoll(const int* on) {
  const int set = made(epoll_create1(0));
  struct epoll_event event = {.events = EPOLLIN};
  for (int i = 0; i < 2; i++) check(epoll_ctl(set, EPOLL_CTL_ADD, on[i], &event) == 0);
  epoll_wait(set, &event, 1, -1);
}

static void in_chroot(const int* on) {
  check(unshare(CLONE_FS) == 0 && chroot(directory) == 0);
  in_flock(on);
}

// Nobody answers the userfaultfd.
static void in_fault(const int* on) {
  const volatile char* memory = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, on[0], 0);
  struct uffdio_register range = {{(uintptr_t)memory, FILE_SIZE}, UFFDIO_REGISTER_MODE_MISSING, 0};
  check(ioctl(on[1], UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
        ioctl(on[1], UFFDIO_REGISTER, &range) == 0);
  (void)memory[FILE_SIZE / 2 + 5];
}

// ---- The threads

struct waiter {
  const char* name;
  void (*wait)(const int*);
  int on[2];
  pthread_t handle;
  _Atomic pid_t tid;
};

static struct waiter waiters[64];
static int waiter_count;

static void* run_waiter(void* argument) {
  struct waiter* waiter = argument;
  prctl(PR_SET_NAME, waiter->name);
  waiter->tid = gettid();
  waiter->wait(waiter->on);
  syscall(SYS_exit, 0);
  return NULL;
}

// Begins the thread's line, which one of the next four ends.
static struct waiter* start(const char* name, void (*wait)(const int*), int first, int second) {
  struct waiter* waiter = &waiters[waiter_count++];
  *waiter = (struct waiter){.name = name, .wait = wait, .on = {first, second}};
  check(pthread_create(&waiter->handle, NULL, run_waiter, waiter) == 0);
  while (!waiter->tid) sched_yield();
  await_sleep_of(waiter->tid);
  printf("%s|", name);
  return waiter;
}

static void on_nothing(void) { puts("||"); }
static void on_file(const char* name) { printf("%s/%s||\n", directory, name); }

static void on_local(const char* name, const char* role) {
  const int is_abstract = name[0] == '@';
  printf("|%s%s/%s|%s\n", is_abstract ? "@" : "", directory, name + is_abstract, role);
}

static void on_peer(int other_end, const char* role) {
  const union address address = address_of(other_end);
  printf("|%s:%d|%s\n", address.any.sa_family == AF_INET ? "127.0.0.1" : "[::1]",
         ntohs(address.ipv4.sin_port), role);
}

static void linger(void) { usleep(150 * MICROSECONDS); }

static void end_by_writing(const struct waiter* waiter, int descriptor) {
  linger();
  check(write(descriptor, "x", 1) == 1 && pthread_join(waiter->handle, NULL) == 0);
}

static void wait_on_files(void) {
  start("read", in_read, new_fifo("fifo"), 0), on_file("fifo");
  start("flock", in_flock, locked_file("lock \x1b"), 0), on_file("lock \x1b");
  start("fcntl", in_fcntl, locked_file("range"), 0), on_file("range");
  start("chroot", in_chroot, locked_file("inside"), 0), puts("/inside||");
  start("eventfd", in_read, made(eventfd(0, 0)), 0), on_nothing();
  int ends[2];
  check(pipe(ends) == 0);
  start("pipe", in_read, ends[0], 0), on_nothing();

  check(mkdir("mounted", 0700) == 0 && mount("none", "mounted", "tmpfs", 0, NULL) == 0);
  check(mkfifo("unopened", 0600) == 0 && mkfifo("mounted/unopened", 0600) == 0);
  start("open", in_open, AT_FDCWD, 0), on_file("unopened");
  start("openat", in_open, made(open("mounted", O_PATH)), 0), on_file("mounted/unopened");
  const int faults = (int)syscall(SYS_userfaultfd, 0);
  if (faults >= 0) start("fault", in_fault, new_file("mounted/mapped"), faults), on_file("mounted/mapped");

  char deep[7 * 251] = {};
  for (size_t size = 0; size < sizeof(deep) - 251; size += 251) {
    memset(deep + size, 'd', 250);
    check(mkdir(deep, 0700) == 0);
    deep[size + 250] = '/';
  }
  memcpy(deep + strlen(deep), "leaf", 4);
  start("deep", in_flock, locked_file(deep), 0), printf("...%s||\n", deep + 251);
}

static void wait_on_sockets(int listener) {
  const struct connection tcp = connection_to(listener);
  start("tcp_client", in_recv, tcp.client, 0), on_peer(listener, "server");
  start("tcp_server", in_read, tcp.server, 0), on_peer(tcp.client, "client");
  start("send", in_send, connection_to(listener).client, 0), on_peer(listener, "server");
  start("sendfile", in_sendfile, connection_to(listener).client, new_file("sent")),
      on_peer(listener, "server");
  int ends[2];
  check(pipe(ends) == 0);
  start("splice", in_splice, connection_to(listener).client, ends[1]), on_peer(listener, "server");
  const int ipv6 = listen_at((union address){.ipv6 = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT}}, 8);
  if (ipv6 >= 0) start("ipv6", in_recv, connection_to(ipv6).client, 0), on_peer(ipv6, "server");

  const struct connection local = connection_to(listen_locally("socket", 8));
  start("unix_client", in_recv, local.client, 0), on_local("socket", "server");
  start("unix_server", in_recv, local.server, 0), on_local("socket", "client");
  start("abstract", in_recv, connection_to(listen_locally("@a", 8)).client, 0), on_local("@a", "server");
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  start("socketpair", in_recv, ends[0], 0), on_nothing();

  const int full[] = {listen_on_loopback(0), listen_locally("full", 0)};
  for (int i = 0; i < 2; i++) connect_to(full[i]);
  start("tcp_connect", in_connect, full[0], 0), on_peer(full[0], "server");
  start("unix_connect", in_connect, full[1], 0), on_local("full", "server");
}

static void wait_in_polls(int listener) {
  const int quiet = made(eventfd(0, 0));
  const struct connection tcp = connection_to(listener);
  start("poll", in_poll, quiet, tcp.client), on_peer(listener, "server");
  start("select", in_select, tcp.server, quiet), on_peer(tcp.client, "client");
  start("epoll", in_epoll, quiet, tcp.client), on_peer(listener, "server");
  start("poll_two", in_poll, tcp.server, tcp.client), on_nothing();
  start("epoll_two", in_epoll, tcp.server, tcp.client), on_nothing();
  start("epoll_listener", in_epoll, listen_on_loopback(8), tcp.client), on_nothing();
  start("epoll_no_socket", in_epoll, quiet, made(eventfd(0, 0))), on_nothing();
}

// A process that serves one client, and waits for something else.
static pid_t start_backend(void) {
  const int listener = listen_on_loopback(8);
  const struct connection tcp = connection_to(listener);
  const pid_t backend = made(fork());
  if (backend == 0) {
    check(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_NAME, "backend") == 0 &&
          close(listener) == 0);
    in_epoll((int[]){made(eventfd(0, 0)), made(eventfd(0, 0))});
  }
  await_sleep_of(backend);
  printf("backend|"), on_peer(tcp.client, "client");
  return backend;
}

static void wait_and_wake(int listener) {
  const struct connection idle = connection_to(listener);
  const struct connection tcp = connection_to(listener);
  end_by_writing(start("poll_woken", in_poll, idle.client, tcp.server), tcp.client);
  on_peer(tcp.client, "client");
  end_by_writing(start("epoll_woken", in_epoll, idle.server, tcp.client), tcp.server);
  on_peer(listener, "server");

  const struct connection upstream = connection_to(listener);
  end_by_writing(start("loop_woken", in_epoll, listen_on_loopback(8), upstream.client), upstream.server);
  on_nothing();

  const int fifo = new_fifo("old");
  end_by_writing(start("before_rename", in_read, fifo, 0), fifo), on_file("old");
  check(rename("old", "new") == 0);
  end_by_writing(start("after_rename", in_read, fifo, 0), fifo), on_file("new");
}

static void wait_in_every_way(int stays) {
  check(unshare(CLONE_NEWNS) == 0 && mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
  const pid_t backend = start_backend();
  const int listener = listen_on_loopback(8);
  if (!stays) wait_and_wake(listener);
  wait_on_files();
  wait_on_sockets(listener);
  wait_in_polls(listener);
  const int reused = new_fifo("closed");
  start("reused", in_read, reused, 0), on_nothing();
  check(dup2(new_file("innocent"), reused) == reused);
  puts("asleep");
  check(fflush(stdout) == 0);
  if (stays) pause();
  linger();
  check(kill(backend, SIGKILL) == 0 && waitpid(backend, NULL, 0) == backend);
}

enum { FSYNC, PREAD, MAJOR_FAULT, MSYNC, OTHER };

static struct step {
  const char* name;
  const char* file;
  long sleeps;
} steps[] = {{"fsync", "synced", 0},
             {"pread", "loaded", 0},
             {"major_fault", "mapped", 0},
             {"msync", "mapped", 0},
             {"other", "", 0}};

// Names the thread after its next step, and counts how often it has slept in the last.
static void begin_step(int next) {
  static int last = OTHER;
  static long sleeps;
  struct rusage usage;
  check(getrusage(RUSAGE_THREAD, &usage) == 0);
  steps[last].sleeps += usage.ru_nvcsw - sleeps;
  sleeps = usage.ru_nvcsw;
  last = next;
  prctl(PR_SET_NAME, steps[next].name);
}

// A virtual disk can answer before the thread has gone to sleep, so only steps that often slept are printed.
static void wait_on_disk(void) {
  const int synced = new_file("synced");
  const int mapped = new_file("mapped");
  const int loaded = new_file("loaded");
  for (int round = 0; round < 40; round++) {
    begin_step(FSYNC);
    check(pwrite(synced, "x", 1, 0) == 1 && fsync(synced) == 0);
    begin_step(OTHER);
    check(pwrite(loaded, "x", 1, 0) == 1 && fsync(loaded) == 0);
    check(posix_fadvise(loaded, 0, 0, POSIX_FADV_DONTNEED) == 0);
    check(posix_fadvise(mapped, 0, 0, POSIX_FADV_DONTNEED) == 0);
    char* memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, mapped, 0);
    check(memory != MAP_FAILED && madvise(memory, 4096, MADV_RANDOM) == 0);
    begin_step(PREAD);
    check(pread(loaded, (char[1]){}, 1, 0) == 1);
    begin_step(MAJOR_FAULT);
    ++*(volatile char*)memory;
    begin_step(MSYNC);
    check(msync(memory, 4096, MS_SYNC) == 0);
    begin_step(OTHER);
    check(munmap(memory, 4096) == 0);
  }
  for (int step = 0; step < OTHER; step++) {
    if (steps[step].sleeps >= 10) printf("%s|", steps[step].name), on_file(steps[step].file);
  }
}

// The thread "clients" waits for 400 clients in turn, and "servers" for 400 servers.
static void wait_on_many(void) {
  const int listener = listen_on_loopback(8);
  for (int round = 0; round < 800; round++) {
    const int is_server = round < 400;
    prctl(PR_SET_NAME, is_server ? "clients" : "servers");
    const int own = is_server ? made(dup(listener)) : listen_on_loopback(8);
    const struct connection tcp = connection_to(own);
    poll(&(struct pollfd){is_server ? tcp.server : tcp.client, POLLIN, 0}, 1, 1);
    check(close(tcp.server) == 0 && close(tcp.client) == 0 && close(own) == 0);
  }
}

int main(int argc, char** argv) {
  check(argc == 3 && chdir(argv[1]) == 0);
  directory = argv[1];
  make_own_network();
  if (strcmp(argv[2], "disk") == 0) {
    wait_on_disk();
  } else if (strcmp(argv[2], "many") == 0) {
    wait_on_many();
  } else {
    wait_in_every_way(strcmp(argv[2], "stay") == 0);
  }
  return 0;
}
