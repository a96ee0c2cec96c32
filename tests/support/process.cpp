#include "tests/support/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <system_error>

namespace wick::test {
namespace {

std::string contents(const Fd& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()), SIZE_MAX).value();
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::string& input)
    : out_(memory_file("").value()), err_(memory_file("").value()) {
  const Fd in = memory_file(input).value();
  ::fcntl(out_.get(), F_SETFL, O_APPEND);
  ::fcntl(err_.get(), F_SETFL, O_APPEND);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_.get(), STDERR_FILENO);
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  const int error = posix_spawnp(&pid_, command.at(0).c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
}

Process::~Process() {
  if (pid_ <= 0) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

std::string Process::out() const { return contents(out_); }
std::string Process::err() const { return contents(err_); }

Outcome Process::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  pid_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

Outcome run(const std::vector<std::string>& command, const std::string& input) {
  return Process(command, input).wait();
}

}  // namespace wick::test
