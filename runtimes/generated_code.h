// One process's generated code, and the files that name it. Any thread may use it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "runtimes/process_id.h"

namespace wick {

struct CodeFile;

struct CodeMaps {
  // For the runtime's MapReader. A later one adds to a name that an earlier one gives, but never changes it.
  std::vector<std::shared_ptr<const CodeFile>> files;
  uint64_t version = 0;  // Changes when any of them has.
  std::string process_name;
};

class GeneratedCode {
 public:
  // The most that one may hold: the process, its root, and two for each of two maps.
  static constexpr size_t kDescriptors = 6;

  virtual ~GeneratedCode() = default;

  // Takes a first look for maps. Looks happen in the background.
  virtual void start() = 0;
  // Starts a look if one is due, or if names are missing and the process has exited.
  virtual void look_again(bool lacks_names) = 0;
  // Returns once no look is under way, or the one that is has taken `patience`.
  virtual void await_look(std::chrono::steady_clock::duration patience) const = 0;
  [[nodiscard]] virtual CodeMaps maps() const = 0;

  // Lets go of its descriptors, at the end of a look if one is under way. It then counts as exited, and has
  // no maps.
  virtual void close() = 0;
  [[nodiscard]] virtual bool is_closed() const = 0;

  [[nodiscard]] virtual pid_t pid() const = 0;
  [[nodiscard]] virtual bool has_exited() const = 0;
};

}  // namespace wick
