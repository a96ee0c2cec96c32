#include "tests/summaries/made_up_history.h"

#include <filesystem>
#include <fstream>

#include "profile/pprof/pprof.h"
#include "profile/store/coarsen.h"
#include "profile/store/profile_folder.h"
#include "profile/store/store.h"
#include "tests/daemon/made_up/must.h"
#include "tests/profile/sketch.h"
#include "web/server/queries.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr int64_t kMs = 1'000'000;

struct Service {
  std::string labels;
  int64_t pid = 0;
  int64_t started_ms = 0;
  int64_t idle_since_ms = 0;
};

class WindowMaker {
 public:
  WindowMaker(uint64_t seed, std::string host) : random_(seed), host_(std::move(host)) {
    const int64_t start = MadeUpHistory::kStart * 1000 - 100'000;
    services_ = {{"comm=app exe=/bin/app unit=app.service pod=p1 container=c1", 10, start, start},
                 {"comm=db exe=/lib/db unit=db.service env=prod", 20, start, start},
                 {"comm=a-very-long-nam exe=/bin/a-very-long-name unit=app.service", 30, start, start},
                 {"", 40, start, start}};
  }

  int64_t within(int64_t first, int64_t last) {
    return first + static_cast<int64_t>(random_() % std::max<int64_t>(last - first, 1));
  }

  Profile make(WallTime start, WallTime end) {
    first_ = start.time_since_epoch() / 1ms;
    last_ = end.time_since_epoch() / 1ms;
    const int64_t hour = (first_ / 1000 - MadeUpHistory::kStart) / 3600;
    columns_ = {"cpu", "samples", "blocked", "runqueue", "overrun", "rss", "exits", "rss_growth"};
    if (hour == 3) columns_.insert(columns_.end(), {"instructions", "cycles"});
    if (within(0, 80) == 0) columns_.emplace_back("inuse_space");
    sketch_.emplace(columns_);
    Profile& profile = sketch_->profile();
    profile.start = start;
    profile.duration = end - start;
    profile.metadata = {
        .host = host_,
        .rates = {{start, static_cast<uint32_t>(within(97, 100)), hour == 2 ? 0ms : 10ms, 50ms}},
        .lost = {{"names", within(0, 3)}}};
    // As another program might write them.
    if (hour == 7) {
      profile.metadata.rates.clear();
      profile.default_column = "blocked";
      add(stack(), {{one_of({"cpu", "blocked"}), within(1, 900 * kMs)}}, "comm=app");
    }
    if (within(0, 30) == 0)
      profile.metadata.episodes.push_back({EpisodeKind::kMark, start + 1ms, {}, "deploy"});
    if (within(0, 30) == 0)
      profile.metadata.episodes.push_back({EpisodeKind::kPause, start + 1ms, (end - start) / 2});
    for (Service& service : services_) add(service, hour == 11 && service.pid % 100 == 10);
    for (int64_t i = within(0, 4); i > 0; --i)
      add_exit("comm=cc exe=/bin/cc", within(1000, 90'000), within(0, 3000));
    return profile;
  }

 private:
  void add(const std::string& stack, const std::map<std::string, int64_t>& amounts,
           const std::string& labels) {
    std::vector<int64_t> values;
    values.reserve(columns_.size());
    for (const std::string& column : columns_)
      values.push_back(amounts.contains(column) ? amounts.at(column) : 0);
    sketch_->add(stack, values, labels);
  }

  const char* one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::string stack() {
    if (within(0, 30) == 0) return "";
    const bool has_scripts = within(0, 2) == 0;
    std::string stack = has_scripts ? one_of({"main", "libc.so.6!start_thread", "node!Start"}) : "main";
    for (int64_t depth = within(0, 5); depth > 0; --depth) {
      if (has_scripts) {
        stack += one_of({"", ";node!call", ";node!call>Invoke;node!Entry"});
        stack += one_of({"", ";[js]!serve@/a.js", ";[js]!walk@/a.js", ";[js]!emit@node:events>serve@/a.js",
                         ";[js]!serve@/a.js>emit@node:events>next@/a.js", ";[js]!route@/node_modules/a.js"});
        if (within(0, 3) != 0) continue;
      }
      stack += one_of({";parse:3", ";parse:9", ";parse:4>next", ";next", ";walk", ";walk", ";libc.so.6!write",
                       ";db!walk", ";db!plan", ";0x40", ";[anon]!0x50", ";[anon]!0x60"});
    }
    return stack + one_of({"", "", ";[kernel]!entry>schedule"});
  }

  void add_exit(const std::string& labels, int64_t pid, int64_t life_ms) {
    const int64_t end = within(first_ + 1, last_ - 1);
    add("", {{"exits", 1}},
        fmt::format("{} pid={} ppid=1 started_us={} ms={}-{} {}", labels, pid, (end - life_ms) * 1000, end,
                    end + 1, one_of({"exit_code=0", "exit_code=0", "exit_code=1", "signal=9"})));
  }

  void add(Service& service, bool is_in_trouble) {
    const std::string own = fmt::format("{} pid={}", service.labels, service.pid);
    for (int64_t i = within(0, 6); i > 0; --i) {
      const int64_t slot = (i == 1 ? last_ - 1 : within(first_, last_)) / 10 * 10;
      const int64_t samples = within(1, 4);
      add(stack(),
          {{"cpu", samples * 10'101'010},
           {"samples", samples},
           {"cycles", within(0, 900)},
           {"instructions", within(0, 900)}},
          fmt::format("{} tid={} ms={}-{} {}", own, service.pid, slot, slot + 10,
                      one_of({"", "", "unwind=too_deep", "jit_lacks=jit.attach"})));
    }
    if (is_in_trouble)
      add("main;walk;spin", {{"cpu", (last_ - first_) * kMs}, {"samples", 99}},
          fmt::format("{} tid={} ms={}-{}", own, service.pid, first_, last_));
    for (int64_t i = within(0, 3); i > 0; --i) {
      const int64_t second = within(first_, last_) / 1000;
      add(stack(),
          {{one_of({"blocked", "runqueue", "rss_growth"}), within(1, 40 * kMs)}, {"inuse_space", 100}},
          fmt::format("{} tid={} time={} until={} {} {}", own, service.pid + 1, second,
                      within(second, last_ / 1000 + 1) + 1,
                      one_of({"wait=futex", "wait=disk file=/data", "wait=futex holder_tid=7"}),
                      one_of({"parked=yes", "parked=no", ""})));
    }
    for (int64_t i = within(0, 4); i > 0; --i) {
      const int64_t start = i == 1 ? first_ - within(0, 40) : within(first_, last_);
      const int64_t end = std::min(last_, std::max(start, first_) + within(50, 3000));
      const auto [kind, column] =
          std::to_array<std::pair<const char*, const char*>>({{"blocked", "blocked"},
                                                              {"blocked", "blocked"},
                                                              {"runqueue", "runqueue"},
                                                              {"running", "overrun"}})[within(0, 4)];
      add(stack(), {{column, (end - start) * kMs}},
          fmt::format("{} tid={} stall={} ms={}-{} {} {}", own, service.pid + 1 + i, kind, start, end,
                      one_of({"wait=network peer=10.0.0.1:80 waker=db waker_tid=20", "wait=sleep", ""}),
                      one_of({"parked=yes", "parked=no"})));
    }
    // One wait through many windows.
    const bool goes_on = within(0, 5) != 0;
    add("main;idle", {{"blocked", (last_ - first_) * kMs}},
        fmt::format("{} tid={} stall=blocked wait=futex parked={} ms={}-{} began_us={} {}", own,
                    service.pid + 9, service.pid % 100 == 20 ? "no" : "yes", first_, last_,
                    service.idle_since_ms * 1000, goes_on ? "ongoing=yes" : "waker=app"));
    if (!goes_on) service.idle_since_ms = last_;
    add("", {{"rss", within(100, 102) << 20}},
        fmt::format("{} ppid=1 started_us={} ms={}-{}", own, service.started_ms * 1000 + within(0, 900),
                    first_, last_));
    if (within(0, 60) != 0) return;
    add("", {{"exits", 1}},
        fmt::format("{} started_us={} signal=15 ms={}-{}", own, service.started_ms * 1000, last_ - 1, last_));
    service = {service.labels, service.pid + 100, last_, last_};
  }

  std::mt19937_64 random_;
  std::string host_;
  std::vector<Service> services_;
  std::vector<std::string> columns_;
  std::optional<Sketch> sketch_;
  int64_t first_ = 0;  // Unix milliseconds.
  int64_t last_ = 0;
};

void merge_hour(Store& store, int hour, std::chrono::seconds detail, size_t max_bytes) {
  Coarsener coarsener(detail, size_t{32} << 20, [] { return true; });
  const std::vector<StoredProfile> files = store.list().value();
  for (const StoredProfile& file : files) {
    if (file.hour() == at(MadeUpHistory::kStart + hour * 3600L))
      must(coarsener.add(file, store.open_profile(file.name).value().get()));
  }
  const MergedFile merged = std::move(coarsener).finish(max_bytes);
  must(store.write_merged(merged.profile, merged.bytes).value().rename(NewFile::Existing::kRefuse));
  store.sweep().value();
}

json tree_by_path(json& answer) {
  const json& tree = answer["tree"];
  const auto listed = [&](const json& pairs, int64_t usual) {
    std::vector<int64_t> values(tree["frames"].size(), usual);
    for (size_t i = 0, node = 0; i < pairs.size(); i += 2)
      values[node += pairs[i].get<size_t>()] = pairs[i + 1];
    return values;
  };
  const std::vector<int64_t> up = listed(tree["up"], 1);
  std::vector<std::string> paths(up.size());
  for (size_t i = 1; i < up.size(); ++i) {
    const int64_t frame = tree["frames"][i];
    paths[i] =
        fmt::format("{};{} {}", paths[i - up[i]], tree["names"][frame / 8].get<std::string>(), frame % 8);
  }
  json by_path = json::object();
  for (const json& side : tree["selves"]) {
    const std::vector<int64_t> selves = listed(side, 0);
    for (size_t i = 0; i < selves.size(); ++i) by_path[paths[i]].push_back(selves[i]);
  }
  for (const size_t changed : answer.value("changed", json::array()))
    by_path[paths[changed]].push_back("changed");
  answer.erase("changed");
  return by_path;
}

}  // namespace

MadeUpHistory::MadeUpHistory(uint64_t seed, int hours, const std::string& host) {
  Store store = Store::open(temporary_.path()).value();
  WindowMaker maker(seed, host);
  for (WallTime start = at(kStart) + 17ms; start < at(kStart + hours * 3600L);) {
    const int64_t chance = maker.within(0, 25);
    const WallTime next = floor<std::chrono::minutes>(start) + 1min * maker.within(1, 8);
    const WallTime end =
        chance == 0 ? start + 1ms * maker.within(900, 40'000) : next + 1ns * maker.within(0, 30 * kMs);
    if (end - start < 100ms) continue;
    const Profile window = maker.make(start, end);
    std::ofstream(folder_ + "/" + profile_name(start, end - start)) << encode_pprof(window);
    start = end + (chance == 1 ? 1s * maker.within(1, 200) : 0s);
  }
  if (hours < 5) return;
  merge_hour(store, 0, 1h, 4000);
  merge_hour(store, 1, 1h, SIZE_MAX);
  merge_hour(store, 4, 1min, SIZE_MAX);
}

std::vector<StoredProfile> MadeUpHistory::files() const { return list_folder(folder_).value().profiles; }

std::vector<std::string> MadeUpHistory::summaries() const {
  std::vector<std::string> paths;
  for (const StoredSummary& summary : list_summaries(folder_))
    paths.push_back(fmt::format("{}/{}/{}", folder_, kSummaryFolder, summary.name));
  std::ranges::sort(paths);
  return paths;
}

SummaryCounts MadeUpHistory::summarize(size_t memory) const {
  SummaryKeeper keeper(folder_, {});
  must(keeper.run(files(), {.memory = memory, .finishes = true}, std::chrono::system_clock::now()));
  return keeper.counts();
}

void MadeUpHistory::delete_summaries() const {
  std::filesystem::remove_all(fmt::format("{}/{}", folder_, kSummaryFolder));
}

json answer(const std::vector<std::string>& folders, const std::string& route, const Parameters& parameters) {
  const Result<std::string> text = answer_query({.paths = folders}, {}, {"/api/" + route, parameters});
  if (!text) return text.error().message;
  json fields = json::parse(*text);
  if (fields.contains("tree")) fields["tree"] = tree_by_path(fields);
  return fields;
}

std::string first_differences(const json& left, const json& right) {
  std::string text;
  for (const json& change : json::diff(left, right)) {
    const json::json_pointer path(change["path"].get<std::string>());
    text += fmt::format("{}, was {:.200}\n", change.dump().substr(0, 300),
                        left.contains(path) ? left[path].dump() : "");
    if (text.size() > 1500) break;
  }
  return text;
}

}  // namespace wick::test
