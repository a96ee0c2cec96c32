// Linked into the sanitizer build only, so that ASan can run inside the worker's sandbox.
#include <seccomp.h>
#include <sys/resource.h>

#include <fstream>
#include <string>

namespace {

bool confined = false;

rlim_t data_bytes_now() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmData:";) {
  }
  rlim_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

}  // namespace

extern "C" {

int __real_setrlimit(int resource, const rlimit* limit);
int __real_seccomp_load(scmp_filter_ctx filter);

// ASan's terabytes of shadow memory count as data, so the limit goes on top of them.
int __wrap_setrlimit(int resource, const rlimit* limit) {
  if (resource != RLIMIT_DATA || limit->rlim_max == RLIM_INFINITY) return __real_setrlimit(resource, limit);
  const rlim_t bytes = data_bytes_now() + limit->rlim_max;
  const rlimit raised{bytes, bytes};
  return __real_setrlimit(resource, &raised);
}

// ASan asks for the signal stack before each throw and exit. UBSan learns whether it can read a virtual table
// by writing that to a pipe.
int __wrap_seccomp_load(scmp_filter_ctx filter) {
  confined = true;
  seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sigaltstack), 0);
  for (const int call : {SCMP_SYS(pipe), SCMP_SYS(pipe2)}) seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
  const scmp_arg_cmp past_streams{.arg = 0, .op = SCMP_CMP_GT, .datum_a = 2};
  seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1, &past_streams);
  return __real_seccomp_load(filter);
}

// The search for leaks needs a thread and ptrace, which the sandbox refuses.
int __lsan_is_turned_off() { return confined ? 1 : 0; }

// libdebuginfod leaves a stream's buffer behind. Wick's own code uses no such streams.
const char* __lsan_default_suppressions() { return "leak:_IO_file_doallocate"; }
const char* __lsan_default_options() { return "print_suppressions=0"; }
}
