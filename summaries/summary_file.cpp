#include "summaries/summary_file.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "profile/pprof/comments.h"

namespace wick {
namespace {

// Change the version with anything that changes what a summary of a file holds, such as the rules for parked
// threads. Summaries of other versions are ignored, and made again.
constexpr std::array<char, 8> kMagic{'W', 'i', 'c', 'k', 'S', 'u', 'm', 1};

struct Start {
  std::array<char, 8> magic = kMagic;
  uint32_t head_size = 0;
  uint32_t head_crc = 0;
};

constexpr uint64_t kMostSectionBytes = uint64_t{256} << 20;
constexpr WallTime kLatest = unix_second(8'000'000'000);

uint32_t crc_of(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

void put_time(std::string& bytes, WallTime time) { put_signed(bytes, time.time_since_epoch().count()); }
WallTime take_time(SummaryBytes& from) { return WallTime(std::chrono::nanoseconds(from.signed_number())); }

SummarizedFile take_file(SummaryBytes& from) {
  std::optional<StoredProfile> file = parse_profile_name(from.text());
  if (!file) SummaryBytes::out_of_range();
  file->bytes = from.number();
  file->modified = take_time(from);
  SummarizedFile entry{std::move(*file), {take_time(from), take_time(from)}, std::string(from.text())};
  if (entry.has_rows() && entry.file.end() > kLatest) SummaryBytes::out_of_range();
  return entry;
}

}  // namespace

std::string FileFacts::encode() const {
  std::string bytes;
  put_number(bytes, columns);
  put_text(bytes, default_column);
  put_number(bytes, label_keys.size());
  for (const std::string& key : label_keys) put_text(bytes, key);
  for (const std::string& comment : to_comments(metadata)) put_text(bytes, comment);
  return bytes;
}

FileFacts FileFacts::decode(std::string_view bytes) {
  SummaryBytes from(bytes);
  FileFacts facts{.columns = from.number(), .default_column = std::string(from.text())};
  for (size_t left = from.count(); left > 0; --left) facts.label_keys.emplace_back(from.text());
  std::vector<std::string_view> comments;
  while (!from.empty()) comments.push_back(from.text());
  Result<Metadata> metadata = from_comments(comments);
  if (!metadata) SummaryBytes::out_of_range();
  facts.metadata = std::move(*metadata);
  return facts;
}

std::optional<size_t> SummaryHead::find(const StoredProfile& listed) const {
  const auto found = std::ranges::lower_bound(
      files, listed.name, {}, [](const SummarizedFile& one) -> const std::string& { return one.file.name; });
  return found != files.end() && found->is_of(listed) ? std::optional(found - files.begin()) : std::nullopt;
}

std::string encode_summary(const SummaryHead& head, const std::array<SectionBytes, kSections>& sections) {
  std::string plain;
  put_number(plain, head.columns.size());
  for (const Column& column : head.columns) {
    put_text(plain, column.name);
    put_text(plain, column.unit);
  }
  size_t size = sizeof(Start);
  for (size_t i = 0; i < kSections; ++i) {
    const SectionBytes& section = sections[i];
    for (const uint64_t field : {uint64_t{section.bytes.size()}, uint64_t{crc_of(section.bytes)},
                                 uint64_t{section.table_bytes}, head.places[i].columns})
      put_number(plain, field);
    size += section.bytes.size();
  }
  for (const SummarizedFile& entry : head.files) {
    put_text(plain, entry.file.name);
    put_number(plain, entry.file.bytes);
    for (const WallTime time : {entry.file.modified, entry.reach.first, entry.reach.last})
      put_time(plain, time);
    put_text(plain, entry.facts);
  }
  std::string packed;
  put_packed(packed, plain, Packing::kQuick);

  std::string bytes;
  bytes.reserve(size + packed.size());
  const Start start{.head_size = static_cast<uint32_t>(packed.size()), .head_crc = crc_of(packed)};
  bytes.append(reinterpret_cast<const char*>(&start), sizeof(start)).append(packed);
  for (const SectionBytes& section : sections) bytes += section.bytes;
  return bytes;
}

ReadSummary summary_in_memory(std::string bytes) {
  return [all = std::make_shared<const std::string>(std::move(bytes))](uint64_t offset, uint64_t size) {
    return all->substr(std::min<uint64_t>(offset, all->size()), size);
  };
}

Result<std::string> read_section(const ReadSummary& read, const SectionPlace& place) {
  if (place.size > kMostSectionBytes) return damaged_summary();
  std::string bytes = WICK_TRY(read(place.offset, place.size));
  if (bytes.size() != place.size || crc_of(bytes) != place.crc) return damaged_summary();
  return bytes;
}

Result<SummaryHead> read_head(const ReadSummary& read) {
  const std::string first = WICK_TRY(read(0, sizeof(Start)));
  Start start;
  if (first.size() != sizeof(start)) return damaged_summary();
  std::memcpy(&start, first.data(), sizeof(start));
  if (start.magic != kMagic) return damaged_summary();
  const std::string packed = WICK_TRY(read_section(read, {sizeof(start), start.head_size, start.head_crc}));
  return reading_summary([&]() -> Result<SummaryHead> {
    std::string plain;
    SummaryBytes from = SummaryBytes(packed).unpack(plain);
    SummaryHead head;
    head.columns.resize(from.below(SummaryHead::kMostColumns + 1));
    for (Column& column : head.columns) column = {std::string(from.text()), std::string(from.text())};
    uint64_t offset = sizeof(start) + packed.size();
    for (SectionPlace& place : head.places) {
      place = {offset, from.below(kMostSectionBytes), static_cast<uint32_t>(from.number()),
               from.below(UINT32_MAX), from.number()};
      offset += place.size;
    }
    while (!from.empty()) head.files.push_back(take_file(from));
    return head;
  });
}

}  // namespace wick
