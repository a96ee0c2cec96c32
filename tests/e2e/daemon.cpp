#include "tests/e2e/daemon.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace wick::test {

std::string distant_rotation() {
  using namespace std::chrono_literals;
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  std::chrono::seconds interval = 1h;
  while (interval - time % interval < 20min) ++interval;
  return std::to_string(interval.count()) + "s";
}

Daemon::Daemon(const std::string& yaml, const std::string& rotate) {
  write_config(yaml, rotate);
  start();
}

void Daemon::start() {
  process_.emplace(Words{wickd_program(), "--config", config_file()});
  const auto spoke = [&] { return process_->err().find("wickd") != std::string::npos; };
  if (!eventually(spoke) || wick({"status"}).status != 0) {
    throw std::runtime_error("wickd did not start: " + process_->err());
  }
}

void Daemon::stop() {
  process_->signal(SIGTERM);
  const Outcome outcome = process_->wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

void Daemon::write_config(const std::string& yaml, const std::string& rotate) const {
  folder_.write("wickd.yaml", "socket: " + folder_ / "control.sock" + "\nstorage: {directory: " +
                                  folder_ / "store" + ", rotate: " + rotate + "}\n" + yaml);
}

Outcome Daemon::wick(const Words& arguments) const {
  return run(Words{wick_program(), "--socket", folder_ / "control.sock"} + arguments);
}

nlohmann::json Daemon::json(const Words& arguments) const {
  const Outcome outcome = wick(arguments + Words{"--json"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

Recording Daemon::query() const {
  Recording recording;
  recording.outcome = wick({"export", "-o", folder_ / "query.pb.gz"});
  if (recording.outcome.status == 0) recording.add_file(folder_ / "query.pb.gz");
  return recording;
}

Words Daemon::stored_files() const {
  Words files;
  for (const auto& entry : std::filesystem::directory_iterator(profiles())) {
    if (entry.path().string().ends_with(".pb.gz")) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Recording Daemon::stored() const {
  Recording recording;
  for (const std::string& file : stored_files()) recording.add_file(file);
  return recording;
}

std::set<std::string> Daemon::hooks() const {
  std::set<std::string> links;
  for (const auto& file :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process_->pid()) + "/fdinfo")) {
    const std::string text = read_file(file.path(), 1 << 16).value_or("");
    const size_t id = text.find("link_id:");
    if (id != std::string::npos && text.find("iter") == std::string::npos)
      links.insert(text.substr(id, text.find('\n', id) - id));
  }
  return links;
}

std::string only(const std::vector<pid_t>& pids) {
  return "targets: {pids: " + nlohmann::json(pids).dump() + "}\n";
}

std::string own_processes() { return only(std::vector{::getpid()}); }
std::string only(const Process& process) { return only(std::vector{process.pid()}); }
std::string wickd_program() { return build_path("bin/wickd"); }

}  // namespace wick::test
