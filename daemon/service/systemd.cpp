#include "daemon/service/systemd.h"

#include <absl/strings/numbers.h>
#include <endian.h>
#include <fmt/core.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syslog.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <mutex>

#include "base/fd.h"

namespace wick {
namespace {

// An address that starts with @ is abstract.
bool send_datagram(const Fd& socket, std::string_view to, std::string_view message) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = to.copy(address.sun_path, sizeof(address.sun_path));
  if (to.starts_with('@')) address.sun_path[0] = '\0';
  return TEMP_FAILURE_RETRY(::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL,
                                     reinterpret_cast<sockaddr*>(&address),
                                     offsetof(sockaddr_un, sun_path) + length)) >= 0;
}

Fd datagram_socket() { return Fd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)); }

class JournalSink : public spdlog::sinks::base_sink<std::mutex> {
 protected:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    constexpr std::array<int, spdlog::level::n_levels> kPriorities = {
        LOG_DEBUG, LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR, LOG_CRIT, LOG_INFO};
    const std::string_view text(entry.payload.data(), entry.payload.size());
    // With its length in front, the text may have any bytes.
    const uint64_t length = htole64(text.size());
    const std::string fields =
        fmt::format("PRIORITY={}\nSYSLOG_IDENTIFIER=wickd\nMESSAGE\n{}{}\n", kPriorities.at(entry.level),
                    std::string_view(reinterpret_cast<const char*>(&length), sizeof(length)), text);
    // What is too long for a datagram gets there line by line.
    if (!send_datagram(socket_, "/run/systemd/journal/socket", fields)) fmt::print(stderr, "{}\n", text);
  }
  void flush_() override {}

 private:
  Fd socket_ = datagram_socket();
};

}  // namespace

bool is_watched_by_systemd() { return std::getenv("NOTIFY_SOCKET") != nullptr; }

std::chrono::microseconds watchdog_interval() {
  constexpr std::chrono::microseconds kLongest = std::chrono::seconds(5);
  uint64_t patience = 0;
  if (!absl::SimpleAtoi(absl::NullSafeStringView(std::getenv("WATCHDOG_USEC")), &patience)) return kLongest;
  return std::min(kLongest, std::chrono::microseconds(patience / 4));
}

void notify_systemd(std::string_view state) {
  const char* const address = std::getenv("NOTIFY_SOCKET");
  if (address != nullptr && !send_datagram(datagram_socket(), address, state))
    spdlog::warn("{}", fail_errno("cannot notify systemd").value().message);
}

bool log_to_journal() {
  const char* journal = std::getenv("JOURNAL_STREAM");
  struct stat stream{};
  if (journal == nullptr || ::fstat(STDERR_FILENO, &stream) != 0 ||
      journal != fmt::format("{}:{}", stream.st_dev, stream.st_ino))
    return false;
  spdlog::default_logger()->sinks() = {std::make_shared<JournalSink>()};
  return true;
}

}  // namespace wick
