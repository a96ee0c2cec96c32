#include "tests/e2e/runtime_checks.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <sstream>

namespace wick::test {
namespace {

bool has_name(const NamedFrame& frame) { return !frame.function.empty() && !frame.function.starts_with('['); }

// Replaces each run of five digits by N, and adds it to `numbers`.
std::string without_numbers(std::string name, std::set<std::string>& numbers) {
  constexpr size_t kDigits = 5;
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (size_t i = 0; i + kDigits <= name.size(); ++i) {
    const std::string number = name.substr(i, kDigits);
    if (!std::ranges::all_of(number, is_digit)) continue;
    numbers.insert(number);
    name.replace(i, kDigits, "N");
  }
  return name;
}

// Like Recording::others(), but with lines, and from the leaf, since the roots are long and all alike.
std::string heaviest(const Recording& recording, const Recording::Filter& filter) {
  std::map<std::string, int64_t> stacks;
  for (const NamedSample& sample : recording.samples) {
    if (sample.values.at("samples") == 0 || !filter(sample)) continue;
    std::string text = sample.label("unwind");
    for (const NamedFrame& frame : sample.frames) {
      if (frame.module == "[kernel]" || text.size() > 400) continue;
      text += " < " + (frame.function.empty() ? frame.module : frame.function);
      if (frame.line != 0) text += ":" + std::to_string(frame.line);
    }
    stacks[text] += sample.values.at("samples");
  }
  std::multimap<int64_t, std::string, std::greater<>> sorted;
  for (const auto& [stack, count] : stacks) sorted.emplace(count, stack);
  std::string text;
  for (const auto& [count, stack] : sorted | std::views::take(8))
    text += std::to_string(count) + " " + stack + "\n";
  return text;
}

// Reading the clock and ending the thread are not in a part's chain. On a busy machine they take 1% of it.
bool is_outside_the_work(const NamedSample& sample) {
  return sample.is_whole() && std::ranges::any_of(sample.frames, [](const NamedFrame& frame) {
           return frame.function.ends_with("cpuTime") || frame.function == "JavaThread::exit";
         });
}

// Expects them to have less than that share of the CPU time.
Recording without(const Recording& part, const Recording::Filter& is_overhead, double most) {
  EXPECT_LT(part.cpu_share(is_overhead), most) << heaviest(part, is_overhead);
  return part.only(std::not_fn(is_overhead));
}

// In Unix milliseconds.
int64_t time_of(const NamedSample& sample) {
  return 1000 * std::stoll(sample.labels.at("time")) + std::stoll(sample.labels.at("time_us")) / 1000;
}

// Judges the stacks of one recording of the churn.
class Churn {
 public:
  Churn(const Recording& recording, std::string module, CallGraph graph)
      : module_(std::move(module)), graph_(std::move(graph)) {
    for (const auto& [caller, callees] : graph_) listed_.insert(callees.begin(), callees.end());
    std::istringstream lines(recording.outcome.out);
    std::string key;
    for (int64_t time = 0; lines >> key >> time;) times_[key] = time;
  }

  [[nodiscard]] std::set<std::string> generations(const NamedSample& sample) const {
    std::set<std::string> numbers;
    for (const NamedFrame& frame : frames_of(sample, module_)) {
      without_numbers(frame.function, numbers);
      without_numbers(frame.file.substr(frame.file.rfind('/') + 1), numbers);
    }
    return numbers;
  }

  // The sample's time is rounded down to 10 ms. The slack is less than the life of a generation.
  [[nodiscard]] bool is_timely(const NamedSample& sample) const {
    constexpr int64_t kSlack = 15;
    const int64_t time = time_of(sample);
    const std::set<std::string> numbers = generations(sample);
    return numbers.size() <= 1 && std::ranges::all_of(numbers, [&](const std::string& number) {
             return times_.contains("ended" + number) && time >= times_.at("began" + number) - kSlack &&
                    time <= times_.at("ended" + number) + kSlack;
           });
  }

  // A frame without a name claims nothing about its neighbours, and nor does the end of a broken stack.
  [[nodiscard]] bool has_possible_calls(const NamedSample& sample) const {
    std::optional<std::string> caller;
    if (sample.is_whole()) caller = "";
    bool is_direct = false;
    std::set<std::string> numbers;
    for (const NamedFrame& frame : std::views::reverse(sample.frames)) {
      if (frame.module == module_ && has_name(frame)) {
        std::string callee = without_numbers(frame.function, numbers);
        if (caller && !may_call(*caller, callee, is_direct)) return false;
        caller = std::move(callee);
        is_direct = true;
      } else {
        if (frame.module == module_ || frame.function == "[missing frames]") caller.reset();
        is_direct = false;
      }
    }
    return true;
  }

 private:
  // From native code, the runtime may call its library at any time, as when it loads a class.
  [[nodiscard]] bool may_call(const std::string& caller, const std::string& callee, bool is_direct) const {
    const auto callees = graph_.find(caller);
    const auto lists = [&](const std::string& name) { return std::ranges::count(callees->second, name) > 0; };
    if (listed_.contains(callee)) return callees != graph_.end() && lists(callee);
    return callees == graph_.end() || !is_direct || lists("*");
  }

  std::string module_;
  CallGraph graph_;
  std::set<std::string> listed_;
  std::map<std::string, int64_t> times_;
};

}  // namespace

Words versions_of(const std::string& program, const char* variable) {
  const char* more = std::getenv(variable);
  std::istringstream words(more != nullptr ? more : "");
  Words all = {program};
  for (std::string word; words >> word;) all.push_back(word);
  return all;
}

std::vector<NamedFrame> frames_of(const NamedSample& sample, const std::string& module) {
  std::vector<NamedFrame> frames;
  for (const NamedFrame& frame : std::views::reverse(sample.frames)) {
    if (frame.module == module && !frame.function.starts_with('[')) frames.push_back(frame);
  }
  return frames;
}

Recording once_known(const Recording& recording, const std::string& module) {
  int64_t first = INT64_MAX;
  for (const NamedSample& sample : recording.samples) {
    if (sample.values.at("samples") > 0 && !frames_of(sample, module).empty())
      first = std::min(first, time_of(sample));
  }
  return recording.only(
      [=](const NamedSample& s) { return s.values.at("samples") > 0 && time_of(s) > first; });
}

bool starts_with(const std::vector<NamedFrame>& frames, const Words& wanted) {
  const auto matches = [](const std::string& text, const NamedFrame& frame) {
    const std::string file = frame.file.substr(frame.file.rfind('/') + 1);
    return text == frame.function || text == frame.function + "@" + file + ":" + std::to_string(frame.line);
  };
  return std::ranges::mismatch(wanted, frames, matches).in1 == wanted.end();
}

bool equals(const std::vector<NamedFrame>& frames, const Words& wanted) {
  return frames.size() == wanted.size() && starts_with(frames, wanted);
}

bool has_in_order(const NamedSample& sample, const Words& wanted) {
  auto next = wanted.begin();
  for (const NamedFrame& frame : std::views::reverse(sample.frames)) {
    if (next != wanted.end() && frame.function.starts_with(*next)) ++next;
  }
  return next == wanted.end();
}

void expect_share(const std::string& name, const Recording& part, double share,
                  const Recording::Filter& is_right, double samples) {
  const auto counts = [&](const NamedSample& s) { return s.is_whole() && is_right(s); };
  EXPECT_GE(measured("samples of " + name, part.total("samples")), samples) << name;
  SCOPED_TRACE(name);
  const Recording work = without(part, is_outside_the_work, 0.1);
  EXPECT_GE(measured(name, work.cpu_share(counts)), share) << name << "\n"
                                                           << heaviest(work, std::not_fn(counts));
}

Recording expect_share_once_known(const Daemon& daemon, pid_t busy, const std::string& module,
                                  const std::function<Recording(const Recording&)>& part,
                                  const Recording::Filter& is_right) {
  constexpr double kEnough = 500;
  Recording recording;
  // A query costs more than the workload, so they are few. On a busy machine the rate is low.
  const auto has_enough = [&] {
    await_cpu(busy, std::chrono::milliseconds(1800));
    recording = daemon.query();
    return once_known(part(recording), module).total("samples") >= kEnough;
  };
  EXPECT_TRUE(eventually(has_enough, std::chrono::minutes(8))) << daemon.wick({"status"}).out;
  expect_share("known chain", once_known(part(recording), module), 0.99, is_right, kEnough);
  return recording;
}

Recording without_overhead(const Recording& part) {
  const auto is_leaf = [](const NamedFrame& frame) { return frame.function.ends_with("leaf"); };
  return without(
      part, [&](const NamedSample& s) { return s.is_whole() && std::ranges::none_of(s.frames, is_leaf); },
      0.15);
}

Words while_reclaiming(const Words& command) {
  return Words{"env", "LD_PRELOAD=" + workload("libreclaim.so")} + command;
}

Words in_namespaces(const TempDir& folder, const std::string& program, const Words& arguments) {
  const std::string script = R"sh(set -e
    program=$(realpath "$(command -v "$2")")
    mount -t tmpfs none "$0"; mkdir "$0/home" "$0/programs"
    mount --bind "${program%/bin/*}" "$0/home"; mount --bind "$1" "$0/programs"
    shift 2; "$0/home/bin/${program##*/}" "$@")sh";
  return Words{"unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"} +
         Words{"sh", "-c", script, folder.path(), workload(""), program} + arguments;
}

void expect_regression(const Words& before, const Words& after, const std::string& function) {
  const TempDir folder;
  for (const auto& [file, command] : {std::pair{"before", before}, std::pair{"after", after}}) {
    const Outcome outcome = run(Words{wick_program(), "record", "-o", folder / file, "--"} + command);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
  const Outcome diff = run({wick_program(), "diff", "--json", folder / "before", folder / "after"});
  ASSERT_EQ(diff.status, 0) << diff.err;
  const nlohmann::json first = nlohmann::json::parse(diff.out)["rows"].at(0);
  EXPECT_EQ(first["name"], function) << diff.out;
  EXPECT_EQ(first["significant"], true);
  // It is one row, with the same name in both runs.
  EXPECT_GT(first["base"].get<double>(), 0);
  EXPECT_GT(measured("new over base", first["new"].get<double>() / first["base"].get<double>()), 1.5);
}

void expect_only_possible_chains(const Words& command, const std::string& module, const CallGraph& graph) {
  const char* wanted = std::getenv("WICK_CHURN_SAMPLES");
  const int64_t samples = wanted != nullptr ? std::stoll(wanted) : 3000;
  const int64_t rate = samples > 10'000 ? 7999 : 3999;
  // A fifth more than they should take.
  const std::string milliseconds = std::to_string(1200 * samples / rate);
  const Recording recording = record(command + Words{"churn", milliseconds}, {"-F", std::to_string(rate)});
  const Recording part = recording.only(
      [](const NamedSample& s) { return s.label("thread") == "churn" && s.values.at("samples") > 0; });
  const Churn churn(recording, module, graph);

  // Frames without names would pass every check.
  const auto is_named = [&](const NamedSample& s) {
    return !churn.generations(s).empty() && std::ranges::all_of(frames_of(s, module), has_name);
  };
  expect_share("in a named generation", part, 0.5, is_named, static_cast<double>(samples));
  measured("whole", part.cpu_share(&NamedSample::is_whole));

  const auto is_impossible = [&](const NamedSample& s) { return !churn.has_possible_calls(s); };
  const auto is_stale = [&](const NamedSample& s) { return !churn.is_timely(s); };
  EXPECT_EQ(measured("with an impossible call", part.total("samples", is_impossible)), 0)
      << heaviest(part, is_impossible);
  EXPECT_EQ(measured("with a name from another time", part.total("samples", is_stale)), 0)
      << heaviest(part, is_stale);
}

}  // namespace wick::test
