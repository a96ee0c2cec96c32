// A root folder for a program to run in, with mount and pid namespaces of its own.
#pragma once

#include <filesystem>

#include "tests/e2e/recording.h"

namespace wick::test {

// The host's /usr, /etc and /opt are there, read-only.
class Container {
 public:
  static constexpr uid_t kUser = 4321;
  enum class Kind : uint8_t { kPivot, kOverlay, kChroot };

  explicit Container(Kind kind = Kind::kPivot, uid_t user = kUser) : kind_(kind), user_(user) {
    for (const char* name : {"root/tmp", "root/proc", "root/dev", "root/old", "changes"})
      std::filesystem::create_directories(folder_ / name);
    std::filesystem::permissions(outside("/tmp"), std::filesystem::perms(01777));
  }

  // The program's pid inside. On the host it is this test's, so the host's perf map of that pid is the test's
  // own.
  static std::string pid() { return std::to_string(::getpid()); }
  static std::string perf_map() { return "/tmp/perf-" + pid() + ".map"; }

  // Where a path inside is on the host.
  [[nodiscard]] std::string outside(const std::string& path) const { return folder_ / "root" + path; }

  // Copies a file to `path`, by default into /app. Returns that path.
  std::string add(const std::string& file, std::string path = {}) const {  // NOLINT(*-use-nodiscard)
    if (path.empty()) path = "/app" + file.substr(file.rfind('/'));
    std::filesystem::create_directories(std::filesystem::path(outside(path)).parent_path());
    std::filesystem::copy_file(file, outside(path));
    return path;
  }

  [[nodiscard]] Words command(const Words& program, const std::string& working_folder = "/tmp") const {
    const std::string user = std::to_string(user_);
    std::string script = "set -e; cd $0; ";
    script += kind_ == Kind::kOverlay
                  ? "mount -t tmpfs none changes; mkdir changes/upper changes/work; mount -t overlay "
                    "-o lowerdir=root,upperdir=changes/upper,workdir=changes/work none root; "
                  : "mount --bind root root; ";
    script += R"(cd root
      for top in usr etc opt bin sbin lib lib64; do
        if [ -L /$top ]; then cp -Pf /$top .; elif [ -d /$top ]; then mkdir -p $top; mount -o bind,ro /$top $top; fi
      done
      mount -t proc none proc; mount -o bind,ro /dev dev
      )";
    if (kind_ != Kind::kChroot) script += "pivot_root . old; umount -l /old; ";
    script += "echo " + std::to_string(::getpid() - 1) +
              " >proc/sys/kernel/ns_last_pid; chroot --userspec=" + user + ":" + user + " . env -C " +
              working_folder + " \"$@\"; exit";
    return Words{"unshare", "--mount", "--pid", "--fork",      "--kill-child",
                 "sh",      "-c",      script,  folder_.path()} +
           program;
  }

 private:
  Kind kind_;
  uid_t user_;
  TempDir folder_;
};

// One command that runs them all at once, and fails if any does.
inline Words together(const std::vector<Words>& commands) {
  Words words = {"bash", "-c", "", "bash"};
  for (const Words& command : commands) {
    words[2] += "\"${@:" + std::to_string(words.size() - 3) + ":" + std::to_string(command.size()) +
                "}\" & all+=($!); ";
    words = words + command;
  }
  words[2] += "for one in ${all[@]}; do wait $one || failed=$?; done; exit $failed";
  return words;
}

}  // namespace wick::test
