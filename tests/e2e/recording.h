// Recording a workload with the real `wick`, and reading a profile as plain names.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {

using Words = std::vector<std::string>;

struct NamedFrame {
  std::string function;  // Empty if it has no name, or one made of its module and offset.
  std::string module;
  std::string file;
  int64_t line = 0;
  uint64_t address = 0;
  bool inlined = false;
};

struct NamedSample {
  std::vector<NamedFrame> frames;  // The leaf first.
  std::map<std::string, std::string> labels;
  std::map<std::string, int64_t> values;

  [[nodiscard]] std::string label(const std::string& key) const;
  [[nodiscard]] bool has(const std::string& function) const;
  [[nodiscard]] bool is_whole() const { return !labels.contains("unwind"); }

  // The user functions that were not inlined, from the root on, as ";main;work;".
  [[nodiscard]] std::string chain() const;
  [[nodiscard]] bool has_chain(const std::string& part) const;

  // Whether these follow one another, from the root on. Each is a function, in brackets if it is inlined, or
  // comes from frame_at().
  [[nodiscard]] bool has_frames(const Words& wanted) const;
};

struct Recording {
  using Filter = std::function<bool(const NamedSample&)>;

  std::vector<NamedSample> samples;
  std::map<std::string, uint64_t> lost;
  Outcome outcome;

  void add_file(const std::string& path);
  [[nodiscard]] Recording only(const Filter& filter) const;

  [[nodiscard]] double total(const std::string& column, const Filter& filter = nullptr) const;
  [[nodiscard]] double total_in(const std::string& column, const std::string& function) const;
  [[nodiscard]] double cpu_share(const Filter& filter) const { return total("cpu", filter) / total("cpu"); }

  // What the workload printed with report().
  [[nodiscard]] double reported(const std::string& name) const;

  // The heaviest stacks that fail `filter`, for a failure message.
  [[nodiscard]] std::string others(const Filter& filter, const std::string& column = "samples") const;
};

Recording::Filter with(const std::string& label, const std::string& value);
Recording::Filter in_process(pid_t pid);

// "function@file:line", for the line of that source which ends with that comment.
std::string frame_at(const std::string& function, const std::string& source, const std::string& comment);

std::string wick_program();
std::string workload(const std::string& name);
Words operator+(Words left, const Words& right);

// `prefix` is a program that runs `wick`.
Recording record(const Words& command, const Words& options = {}, const Words& prefix = {});

// Prints a figure that a test has measured, and returns it.
double measured(const std::string& name, double value);

}  // namespace wick::test
