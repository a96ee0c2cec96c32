#include "tests/e2e/recording.h"

#include <algorithm>
#include <iostream>
#include <ranges>
#include <sstream>

#include "profile/made_up_name.h"
#include "profile/pprof/pprof.h"

namespace wick::test {

std::string NamedSample::label(const std::string& key) const {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : found->second;
}

bool NamedSample::has(const std::string& function) const {
  return std::ranges::find(frames, function, &NamedFrame::function) != frames.end();
}

std::string NamedSample::chain() const {
  std::string text = ";";
  for (const NamedFrame& frame : std::views::reverse(frames)) {
    if (frame.inlined || frame.module == "[kernel]") continue;
    text += (frame.function.empty() ? frame.module : frame.function) + ";";
  }
  return text;
}

bool NamedSample::has_chain(const std::string& part) const {
  return chain().find(";" + part + ";") != std::string::npos;
}

bool NamedSample::has_frames(const Words& wanted) const {
  const auto matches = [](const NamedFrame& frame, const std::string& text) {
    const std::string name = frame.inlined ? "[" + frame.function + "]" : frame.function;
    const std::string file = frame.file.substr(frame.file.rfind('/') + 1);
    return text == name || text == name + "@" + file + ":" + std::to_string(frame.line);
  };
  return !std::ranges::search(std::views::reverse(frames), wanted, matches).empty();
}

Recording::Filter with(const std::string& label, const std::string& value) {
  return [=](const NamedSample& sample) { return sample.label(label) == value; };
}

Recording::Filter in_process(pid_t pid) { return with("pid", std::to_string(pid)); }

std::string frame_at(const std::string& function, const std::string& source, const std::string& comment) {
  const int line = std::stoi(run({"grep", "-nE", "(//|#) " + comment + "$", source_path(source)}).out);
  return function + "@" + source.substr(source.rfind('/') + 1) + ":" + std::to_string(line);
}

void Recording::add_file(const std::string& path) {
  const Profile profile = decode_pprof(read_file(path, SIZE_MAX).value()).value();
  for (const auto& [cause, amount] : profile.metadata.lost) lost[cause] += amount;
  const std::vector<std::string>& strings = profile.strings;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    NamedSample& sample = samples.emplace_back();
    for (const LocationId id : profile.stacks[profile.samples[i].stack]) {
      const Location& location = profile.locations[id];
      const std::string& module = strings[profile.mappings[location.mapping].file];
      if (location.lines.empty()) sample.frames.push_back({.module = module, .address = location.address});
      for (const Line& line : location.lines) {
        const Function& function = profile.functions[line.function];
        const bool is_made_up = has_made_up_name(profile, function);
        sample.frames.push_back({is_made_up ? "" : strings[function.name], module, strings[function.file],
                                 line.line, location.address, &line != &location.lines.back()});
      }
    }
    for (const Label& label : profile.label_sets[profile.samples[i].labels]) {
      sample.labels[strings[label.key]] =
          label.text != 0 ? strings[label.text] : std::to_string(label.number);
    }
    sample.labels["time"] = std::to_string(number_of(profile.samples[i].time));
    if (profile.samples[i].until != kNoTime)
      sample.labels["until"] = std::to_string(number_of(profile.samples[i].until));
    if (profile.samples[i].has_fine_time()) {
      sample.labels["time_us"] = std::to_string(profile.samples[i].offset.count());
      sample.labels["length_us"] = std::to_string(profile.samples[i].length.count());
    }
    for (size_t column = 0; column < profile.columns.size(); ++column) {
      sample.values[profile.columns[column].name] = profile.values_of(i)[column];
    }
  }
}

Recording Recording::only(const Filter& filter) const {
  Recording part{.lost = lost, .outcome = outcome};
  std::ranges::copy_if(samples, std::back_inserter(part.samples), filter);
  return part;
}

double Recording::total(const std::string& column, const Filter& filter) const {
  int64_t sum = 0;
  for (const NamedSample& sample : samples) {
    const int64_t value = sample.values.at(column);
    if (value != 0 && (!filter || filter(sample))) sum += value;
  }
  return static_cast<double>(sum);
}

double Recording::total_in(const std::string& column, const std::string& function) const {
  return total(column, [&](const NamedSample& sample) { return sample.has(function); });
}

double Recording::reported(const std::string& name) const {
  std::istringstream lines(outcome.out);
  std::string key;
  for (double value = 0; lines >> key >> value;) {
    if (key == name) return value;
  }
  ADD_FAILURE() << "the workload did not report " << name << ":\n" << outcome.out << outcome.err;
  return 0;
}

std::string Recording::others(const Filter& filter, const std::string& column) const {
  std::map<std::string, int64_t> chains;
  for (const NamedSample& sample : samples) {
    const int64_t count = sample.values.at(column);
    if (count > 0 && !filter(sample))
      chains[sample.label("unwind") + " " + sample.chain().substr(0, 400)] += count;
  }
  std::multimap<int64_t, std::string, std::greater<>> heaviest;
  for (const auto& [chain, count] : chains) heaviest.emplace(count, chain);
  std::string text;
  for (const auto& [count, chain] : heaviest) {
    if (text.size() < 3000) text += std::to_string(count) + " " + chain + "\n";
  }
  return text;
}

std::string wick_program() { return build_path("bin/wick"); }
std::string workload(const std::string& name) { return build_path("tests/programs/" + name); }

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Recording record(const Words& command, const Words& options, const Words& prefix) {
  const TempDir folder;
  Recording recording;
  const std::string file = folder / "out.pb.gz";
  recording.outcome =
      run(prefix + Words{wick_program(), "record", "-o", file} + options + Words{"--"} + command);
  EXPECT_EQ(recording.outcome.status, 0) << recording.outcome.err;
  recording.add_file(file);
  return recording;
}

double measured(const std::string& name, double value) {
  std::cout << "measured " << name << ": " << value << "\n";
  return value;
}

}  // namespace wick::test
