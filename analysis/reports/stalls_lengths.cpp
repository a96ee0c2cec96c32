#include "analysis/reports/stalls_lengths.h"

#include <algorithm>
#include <bit>

namespace wick {
namespace {

constexpr int kLeadingBits = 8;

int64_t leading_part(int64_t length) {
  const int dropped =
      std::max(0, static_cast<int>(std::bit_width(static_cast<uint64_t>(length))) - kLeadingBits);
  return length >> dropped << dropped;
}

}  // namespace

void StallLengths::add(const StallLengths& other) {
  for (const Bucket& bucket : other.buckets_) add(bucket);
}

void StallLengths::add(Bucket more) {
  const int64_t least = leading_part(more.longest);
  auto bucket = std::ranges::lower_bound(buckets_, least, {}, &Bucket::longest);
  if (bucket == buckets_.end() || leading_part(bucket->longest) != least) bucket = buckets_.emplace(bucket);
  bucket->longest = std::max(bucket->longest, more.longest);
  bucket->count += more.count;
}

StallFigures StallLengths::figures() const {
  StallFigures figures;
  for (const Bucket& bucket : buckets_) figures.count += bucket.count;
  int64_t below = 0;
  for (const Bucket& bucket : buckets_) {
    figures.longest = std::chrono::nanoseconds(bucket.longest);
    if (below * 100 < figures.count * 99) figures.p99 = figures.longest;
    below += bucket.count;
  }
  return figures;
}

}  // namespace wick
