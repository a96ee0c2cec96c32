#include "cli/push/parts.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"

namespace wick {
namespace {

// A store that refuses this much refuses everything, and halving would only multiply the requests.
constexpr size_t kLeastHalvedBytes = size_t{8} << 10;

std::array<Part, 2> halves_of(const Part& part) {
  const size_t half = part.rows / 2;
  return {Part{part.series, part.first, half, 2 * part.node},
          Part{part.series, part.first + half, part.rows - half, 2 * part.node + 1}};
}

}  // namespace

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

Parts::Parts(uint64_t file, std::vector<Series> series, const Protocol& protocol, SplitLimits limits,
             std::set<uint64_t> done)
    : file_(file), series_(std::move(series)), protocol_(protocol), limits_(limits), done_(std::move(done)) {
  for (size_t i = 0; i < series_.size(); ++i) add({.series = i, .rows = series_[i].profile.samples.size()});
}

uint64_t Parts::id_of(const Part& part) const {
  const Series& series = series_[part.series];
  std::string key = series.name + '\n' + std::to_string(part.node);
  for (const auto& [name, value] : series.labels) key.append("\n").append(name).append("=").append(value);
  return stable_hash(key);
}

bool Parts::is_partly_done(const Part& part) const {
  return !done_.empty() && part.rows > 1 && std::ranges::any_of(halves_of(part), [this](const Part& half) {
    return done_.contains(id_of(half)) || is_partly_done(half);
  });
}

void Parts::add(Part part) {
  part.id = id_of(part);
  if (done_.contains(part.id)) return;
  if (part.rows <= limits_.rows && !is_partly_done(part)) {
    const Series& series = series_[part.series];
    Profile rows = rows_of(series.profile, part.first, part.rows);
    // Pyroscope takes two profiles of one series and millisecond for copies, and keeps one.
    rows.start += std::chrono::milliseconds((part.node - 1) % 60'000);
    part.encoded = protocol_.encode(series, rows, {file_, part.id});
    if (part.encoded.unpacked_bytes <= limits_.bytes || part.rows == 1) {
      waiting.push_back(std::move(part));
      return;
    }
  }
  add_halves(part);
}

void Parts::add_halves(const Part& part) {
  for (const Part& half : halves_of(part)) add(half);
}

bool Parts::halve(const Part& part) {
  if (part.rows == 1 || part.encoded.unpacked_bytes < kLeastHalvedBytes) return false;
  add_halves(part);
  return true;
}

std::string Parts::describe(const Part& part) const {
  const Series& series = series_[part.series];
  return series.name + " of " + printable(series.labels.at("service_name"));
}

}  // namespace wick
