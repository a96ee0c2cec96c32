#include "daemon/kernel/pressure.h"

#include <unistd.h>

#include "base/units.h"

namespace wick {
namespace {

Fd open_pressure(const std::string& name) { return open_file("/proc/pressure/" + name).value_or(Fd()); }

// The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=123".
std::optional<std::chrono::microseconds> read_total(const Fd& file) {
  std::array<char, 128> buffer{};
  std::string_view text(buffer.data(),
                        std::max<ssize_t>(::pread(file.get(), buffer.data(), buffer.size(), 0), 0));
  text = text.substr(0, text.find('\n'));
  text.remove_prefix(text.rfind('=') + 1);
  int64_t total = 0;
  return consume_number(text, total) ? std::optional(std::chrono::microseconds(total)) : std::nullopt;
}

}  // namespace

PressureFiles::PressureFiles() : files_{open_pressure("cpu"), open_pressure("memory"), open_pressure("io")} {}

std::optional<Pressure> PressureFiles::read() const {
  const auto cpu = read_total(files_[0]);
  const auto memory = read_total(files_[1]);
  const auto io = read_total(files_[2]);
  return cpu && memory && io ? std::optional(Pressure{*cpu, *memory, *io}) : std::nullopt;
}

}  // namespace wick
