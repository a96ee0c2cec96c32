#include "cli/push/push.h"

#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/push/queue.h"
#include "cli/push/retries.h"
#include "control/push_progress.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr int kRoundsWithOnce = 4;
constexpr size_t kMostQuotedBytes = 300;

class StopSignals {
 public:
  StopSignals() {
    ::sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM}) ::sigaddset(&signals_, signal);
    ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  bool come_within(std::chrono::nanoseconds time) {
    const timespec limit{.tv_sec = time / 1s, .tv_nsec = (time % 1s).count()};
    return have_come_ = have_come_ || ::sigtimedwait(&signals_, nullptr, &limit) > 0;
  }

 private:
  sigset_t signals_{};
  bool have_come_ = false;
};

// Such as a login page, or what a TLS port answers to plain HTTP, is not.
bool is_from_store(const PostReply& reply) {
  return (reply.status / 100 != 2 && reply.status != 400) ||
         !(reply.is_html || (reply.status == 400 && reply.body.find("HTTPS server") != std::string::npos));
}

Error explain(const PostReply& reply, const std::string& url) {
  const std::string text =
      printable(reply.body.substr(0, std::min(reply.body.find_last_not_of("\r\n") + 1, kMostQuotedBytes)));
  if (reply.status == 0) return {fmt::format("no answer from {}: {}", url, text)};
  const char* fix = "";
  if (reply.status == 401 || reply.status == 403)
    fix = "check --token-file, --user, --password-file, --header-file and --tenant";
  if (!is_from_store(reply) || reply.status / 100 == 3 || reply.status == 404 || reply.status == 405)
    fix = "check the URL and that --pyroscope, --parca or --otlp matches the server";
  return {fmt::format("{} answered {} {}", url, reply.status, text), fix, static_cast<int>(reply.status)};
}

class Pusher {
 public:
  Pusher(const PushOptions& options, PushQueue queue, Poster poster)
      : options_(options),
        queue_(std::move(queue)),
        poster_(std::move(poster)),
        retries_(options.protocol->retries_by_otlp) {
    progress_.store = options.protocol->name;
  }

  Result<PushProgress> run() {
    progress_.lost_windows = WICK_TRY(queue_.refresh());
    if (!options_.once) print_error({"pushing to " + options_.endpoint.url});
    for (bool is_listed = true;; is_listed = refresh()) {
      if (is_listed) WICK_CHECK(send_files());
      WICK_CHECK(save_progress(is_listed));
      if (wrong_setup_) return Failure(*wrong_setup_);
      if (options_.once && !trouble_ && queue_.files.empty()) return progress_;
      if (options_.once && trouble_ && retries_.failed_rounds() + 1 == kRoundsWithOnce)
        return Failure(*trouble_);
      if (stop_.come_within(pause())) return progress_;
    }
  }

 private:
  bool refresh() {
    const Result<size_t> deleted = queue_.refresh();
    if (!deleted) trouble_ = deleted.error();
    if (deleted.value_or(0) != 0)
      print_error({fmt::format("{} windows were deleted before they could be pushed", *deleted)});
    progress_.lost_windows += deleted.value_or(0);
    return deleted.has_value();
  }

  // Says what is wrong when that changes, and not at each try.
  std::chrono::nanoseconds pause() {
    const std::optional<Error> trouble = std::exchange(trouble_, {});
    if (!trouble) return options_.once ? 0s : queue_.interval();
    if (std::exchange(told_, trouble->code) != trouble->code)
      print_error({trouble->message + "; will try again", trouble->fix});
    return retries_.take_pause();
  }

  Result<> save_progress(bool is_listed) {
    if (is_listed) {
      const WallTime until =
          queue_.files.empty() ? std::chrono::system_clock::now() : queue_.files.front().file.end();
      progress_.pushed_until_ns = until.time_since_epoch().count();
    }
    progress_.waiting_windows = 0;
    for (const QueuedFile& queued : queue_.files) progress_.waiting_windows += queued.windows.size();
    return write_progress(options_.state, progress_);
  }

  // One round, in order, up to the first failure. Profiles that were set aside come last.
  Result<> send_files() {
    for (const bool takes_all : {false, true}) {
      const std::deque<QueuedFile> files = queue_.files;
      for (const QueuedFile& queued : files) {
        if (trouble_ || stop_.come_within(0s)) return {};
        if (!queue_.has_room_for(queued)) continue;
        if (takes_all || !set_aside_files_.contains(queued.key)) WICK_CHECK(send_file(queued, takes_all));
      }
    }
    if (!trouble_) retries_.begin_sweep();
    return {};
  }

  Result<> cut_into_parts(const QueuedFile& queued) {
    if (parts_ && parts_key_ == queued.key) return {};
    parts_.reset();
    std::vector<Series> series = WICK_TRY(queue_.read(queued));
    parts_key_ = queued.key;
    parts_.emplace(queued.key, std::move(series), *options_.protocol, options_.limits,
                   queue_.cursor.parts_of(queued.key));
    return {};
  }

  Result<> send_file(const QueuedFile& queued, bool takes_all) {
    if (const Result<> cut = cut_into_parts(queued); !cut) {
      if (cut.error().code != EBADMSG) {
        trouble_ = cut.error().code == kFileIsGone ? Error{queued.file.name + " was merged or deleted"}
                                                   : cut.error();
        return {};
      }
      print_error({fmt::format("skipped {}: {}", printable(queued.file.name), cut.error().message)});
      progress_.lost_windows += queued.windows.size();
      return queue_.finish(queued.key);
    }
    refusals_.clear();
    WICK_CHECK(send_parts(takes_all));
    if (!refusals_.empty()) {
      print_error({fmt::format("dropped {} of the profiles of {}, such as {}", refusals_.size(),
                               printable(queued.file.name), refusals_[0])});
    }
    if (!trouble_) set_aside_files_.insert(queued.key);
    if (!parts_->waiting.empty()) return {};
    set_aside_files_.erase(queued.key);
    parts_.reset();
    progress_.pushed_windows += queued.windows.size();
    WICK_CHECK(queue_.finish(queued.key));
    return save_progress(true);
  }

  Result<> send_parts(bool takes_all) {
    std::deque<Part>& waiting = parts_->waiting;
    std::map<uint64_t, Part> under_way;
    while (true) {
      const auto next = std::ranges::find_if(waiting, [&](const Part& part) {
        return takes_all ? !retries_.was_retried({parts_key_, part.id})
                         : !retries_.is_set_aside({parts_key_, part.id});
      });
      if (next != waiting.end() && under_way.size() < retries_.at_once() && !trouble_ &&
          !stop_.come_within(0s)) {
        const Part& part = under_way[next->id] = std::move(*next);
        waiting.erase(next);
        if (const Result<> started = poster_.start(part.id, part.encoded.body); !started) {
          trouble_ = started.error();
          waiting.push_front(std::move(under_way.extract(uint64_t{part.id}).mapped()));
        }
      } else if (under_way.empty()) {
        return {};
      } else {
        const PostReply reply = poster_.wait();
        WICK_CHECK(settle(std::move(under_way.extract(reply.tag).mapped()), reply));
      }
    }
  }

  Result<> settle(Part part, PostReply reply) {
    // Another server's answer says no more than that the store was not found.
    const Answered answered =
        retries_.judge({parts_key_, part.id}, is_from_store(reply) ? reply.status : 404, reply.retry_after);
    if (answered == Answered::kTooLarge && parts_->halve(part)) return {};
    if (answered == Answered::kStoreFailed)
      trouble_ = {"the server is failing, so the next profiles wait", "", static_cast<int>(reply.status)};
    if (answered == Answered::kTryAgain || answered == Answered::kSetAside || answered == Answered::kStop) {
      ++progress_.failed_requests;
      if (answered != Answered::kSetAside) trouble_ = explain(reply, options_.endpoint.url);
      if (answered == Answered::kStop) wrong_setup_ = trouble_;
      parts_->waiting.push_front(std::move(part));
      return {};
    }
    if (answered == Answered::kAccepted) reply.body = options_.protocol->rejection(reply.body);
    if (answered == Answered::kAccepted && reply.body.empty()) {
      ++progress_.accepted_profiles;
      progress_.accepted_bytes += part.encoded.body.size();
      if (!trouble_ && std::exchange(told_, {})) print_error({"pushing works again"});
    } else {
      ++progress_.refused_profiles;
      refusals_.push_back(parts_->describe(part) + ": " + explain(reply, options_.endpoint.url).message);
    }
    return queue_.cursor.add_part(parts_key_, part.id);
  }

  const PushOptions& options_;
  StopSignals stop_;
  PushQueue queue_;
  Poster poster_;
  Retries retries_;
  PushProgress progress_;
  std::optional<Parts> parts_;  // Kept between tries.
  uint64_t parts_key_ = 0;
  std::set<uint64_t> set_aside_files_;  // In which all other parts are done.
  std::vector<std::string> refusals_;
  std::optional<Error> trouble_;      // What ended this round.
  std::optional<Error> wrong_setup_;  // What ends the run.
  std::optional<int> told_;           // The code of the trouble that was logged last.
};

}  // namespace

Result<> run_push(const PushOptions& options) {
  Poster poster = WICK_TRY(Poster::create(options.endpoint));
  WICK_CHECK(options.daemon.connect());
  PushCursor cursor = WICK_TRY(PushCursor::open(options.state, options.protocol->name));
  Copies copies = WICK_TRY(Copies::open(fmt::format("{}/{}.copies", options.state, options.protocol->name)));
  PushQueue queue(options.daemon, std::move(cursor), std::move(copies), options.since,
                  {options.kept_labels, options.no_parked});
  const PushProgress progress = WICK_TRY(Pusher(options, std::move(queue), std::move(poster)).run());
  WICK_CHECK(
      options.json
          ? print_json(progress_json(progress))
          : print(fmt::format("windows: {} pushed, {} waiting, {} lost; profiles: {} accepted, {} refused\n",
                              progress.pushed_windows, progress.waiting_windows, progress.lost_windows,
                              progress.accepted_profiles, progress.refused_profiles)));
  if (options.once && progress.accepted_profiles == 0 && progress.refused_profiles != 0)
    return fail("the server refused every profile",
                "fix the cause above, and push again with another --state");
  return {};
}

}  // namespace wick
