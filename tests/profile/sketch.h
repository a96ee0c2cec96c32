// Profiles written and read as text, for tests whose right answer is known.
#pragma once

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/profile_builder.h"
#include "profile/schema.h"

namespace wick::test {

inline WallTime at(int64_t unix_seconds) { return WallTime(std::chrono::seconds(unix_seconds)); }

class Sketch {
 public:
  // The first column is the default. `samples` and the counters are counts, sizes are bytes, and the rest are
  // nanoseconds.
  explicit Sketch(const std::vector<std::string>& columns = {"cpu"}, int64_t start = 1000,
                  int64_t seconds = 60)
      : builder_(std::vector<Column>()) {
    for (const std::string& name : columns) {
      const bool is_count = name == "samples" || name == "cycles" || name == "instructions";
      const std::string_view unit =
          column_spec(name).subject == Subject::kProcesses ? column_spec(name).unit : "nanoseconds";
      builder_.column({name, std::string(is_count ? "count" : unit)});
    }
    profile().default_column = columns.at(0);
    profile().start = at(start);
    profile().duration = std::chrono::seconds(seconds);
  }

  // `stack` starts at the root: "main;parse:12>next;0x40". "parse:12>next" is one address, where line 12 of
  // parse calls the inlined next. "0x40" is a file offset with no name. "libc!write" is in /lib/libc.
  // A module can be a whole path, and "[js]!f@/a.js" is a script's frame with its file.
  // `labels` is as in "comm=app pid=7 time=1003". "ms=1003020-1003170" is a stretch, in Unix milliseconds.
  Sketch& add(const std::string& stack, const std::vector<int64_t>& values, const std::string& labels = "") {
    std::vector<LocationId> locations;
    for (const std::string& frame : split(stack, ';')) locations.insert(locations.begin(), location(frame));
    Sample sample{.stack = builder_.stack(locations)};
    std::vector<Label> set;
    for (const std::string& label : split(labels, ' ')) {
      const std::string key = label.substr(0, label.find('='));
      const std::string value = label.substr(key.size() + 1);
      if (key == "time" || key == "until") {
        (key == "time" ? sample.time : sample.until) = unix_second(std::stoll(value));
      } else if (key == "ms") {
        const auto moment = [](const std::string& ms) {
          return WallTime(std::chrono::milliseconds(std::stoll(ms)));
        };
        sample.set_stretch({moment(split(value, '-').at(0)), moment(split(value, '-').at(1))});
      } else if (key.ends_with("pid") || key.ends_with("tid") || key.ends_with("_us") ||
                 key.ends_with("_rss") || key.starts_with("memory_") || key == "signal" ||
                 key == "exit_code") {
        set.push_back({.key = builder_.string(key), .number = std::stoll(value)});
      } else {
        set.push_back({.key = builder_.string(key), .text = builder_.string(value)});
      }
    }
    sample.labels = builder_.label_set(set);
    builder_.add(sample, values);
    return *this;
  }

  Profile& profile() { return builder_.profile(); }

 private:
  static constexpr uint64_t kLoadAddress = 0x400000;

  static std::vector<std::string> split(const std::string& text, char separator) {
    return absl::StrSplit(text, separator, absl::SkipEmpty());
  }

  LocationId location(std::string frame) {
    std::string path = "/bin/app";
    if (const size_t bang = frame.find('!'); bang != std::string::npos) {
      const bool is_whole = frame.starts_with('/') || frame.find('@') != std::string::npos;
      path = (is_whole ? "" : "/lib/") + frame.substr(0, bang);
      frame.erase(0, bang + 1);
    }
    Location location{.mapping = builder_.mapping({.file = builder_.string(path),
                                                   .start = kLoadAddress + 0x10,
                                                   .limit = 2 * kLoadAddress,
                                                   .file_offset = 0x10})};
    if (frame.starts_with("0x")) {
      location.address = kLoadAddress + std::stoull(frame, nullptr, 16);
      return builder_.location(location);
    }
    location.address =
        kLoadAddress + offsets_.try_emplace(frame, 0x1000 + 0x10 * offsets_.size()).first->second;
    for (const std::string& call : split(frame, '>')) {
      const size_t sign = call.find('@');
      const std::vector<std::string> parts = split(call.substr(0, sign), ':');
      const std::string file = sign != std::string::npos ? call.substr(sign + 1) : "src/" + parts[0] + ".c";
      const StringId name = builder_.string(parts[0]);
      const FunctionId function = builder_.function({name, name, builder_.string(file)});
      location.lines.insert(location.lines.begin(), {function, parts.size() > 1 ? std::stoll(parts[1]) : 1});
    }
    return builder_.location(location);
  }

  ProfileBuilder builder_;
  std::map<std::string, uint64_t> offsets_;
};

inline std::string describe_labels(const Profile& profile, const Sample& sample) {
  std::multiset<std::string> labels;
  for (const Label& label : profile.label_sets.at(sample.labels)) {
    const std::string number = std::to_string(label.number) + profile.strings.at(label.unit);
    labels.insert(" " + profile.strings.at(label.key) + "=" +
                  (label.text != 0 ? profile.strings.at(label.text) : number));
  }
  if (sample.has_fine_time()) {
    const auto ms = [](WallTime time) { return static_cast<double>(time.time_since_epoch().count()) / 1e6; };
    labels.insert(fmt::format(" ms={}-{}", ms(sample.stretch().first), ms(sample.stretch().last)));
    return absl::StrJoin(labels, "");
  }
  if (sample.has_time()) labels.insert(fmt::format(" time={}", number_of(sample.time)));
  if (sample.until != kNoTime) labels.insert(fmt::format(" until={}", number_of(sample.until)));
  return absl::StrJoin(labels, "");
}

// A line a sample, as in "main;parse>next [5, 0] comm=app". Throws on an id that is out of range.
// `in_full` adds every field of each frame's mapping, location and functions.
inline std::multiset<std::string> describe(const Profile& profile, bool in_full = false) {
  const auto text = [&profile](StringId id) { return profile.strings.at(id); };
  std::multiset<std::string> samples;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    std::vector<std::string> frames;
    for (const LocationId id : profile.stacks.at(profile.samples[i].stack)) {
      const Location& location = profile.locations.at(id);
      const Mapping& m = profile.mappings.at(location.mapping);
      std::vector<std::string> calls;
      for (const Line& line : location.lines) {
        const Function& f = profile.functions.at(line.function);
        const std::string rest =
            fmt::format("({} {} {} {})", text(f.system_name), text(f.file), f.start_line, line.line);
        calls.insert(calls.begin(), text(f.name) + (in_full ? rest : ""));
      }
      std::string frame = calls.empty() ? "?" : absl::StrJoin(calls, ">");
      if (in_full) {
        frame += fmt::format("@{:x}({} {} {:x} {:x} {:x})", location.address, text(m.file), text(m.build_id),
                             m.start, m.limit, m.file_offset);
      }
      frames.insert(frames.begin(), frame);
    }
    samples.insert(fmt::format("{} [{}]{}", absl::StrJoin(frames, ";"),
                               absl::StrJoin(profile.values_of(i), ", "),
                               describe_labels(profile, profile.samples[i])));
  }
  return samples;
}

}  // namespace wick::test
