#include "summaries/section.h"

#include <algorithm>
#include <cstring>

#include "profile/pprof/pprof.h"

namespace wick {
namespace {

constexpr size_t kBlockRows = 32 << 10;
constexpr size_t kBlockBytes = 512 << 10;
constexpr size_t kMostRowsOfTwig = 2;

// Frames are most of a section, and ids of one width are read several times as fast as varints.
size_t frame_width(const SectionTables& tables) { return tables.frames.size() <= UINT16_MAX ? 2 : 4; }

template <typename Id>
uint32_t copy_ids(std::string_view bytes, std::span<uint32_t> ids) {
  const char* const from = bytes.begin();
  uint32_t largest = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    Id id = 0;
    std::memcpy(&id, from + i * sizeof(id), sizeof(id));
    largest = std::max(largest, ids[i] = id);
  }
  return largest;
}

void put_texts(std::string& bytes, std::span<const std::string_view> texts) {
  put_number(bytes, texts.size());
  for (const std::string_view text : texts) put_text(bytes, text);
}

std::vector<std::string_view> take_texts(SummaryBytes& from) {
  std::vector<std::string_view> texts(from.count());
  for (std::string_view& text : texts) text = from.text();
  return texts;
}

}  // namespace

std::strong_ordering compare_paths(FramePath left, FramePath right, std::span<const SummaryFrame> frames) {
  std::strong_ordering by_frames = std::strong_ordering::equal;
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (left[i] == right[i]) continue;
    if (frames[left[i]].call() != frames[right[i]].call()) return left[i] <=> right[i];
    if (std::is_eq(by_frames)) by_frames = left[i] <=> right[i];
  }
  return left.size() != right.size() ? left.size() <=> right.size() : by_frames;
}

SectionWriter::SectionWriter(const SectionTables& tables, Packing packing)
    : packing_(packing), frame_width_(frame_width(tables)) {
  std::string plain;
  put_texts(plain, tables.strings);
  put_texts(plain, tables.label_sets);
  put_number(plain, tables.frames.size());
  uint32_t name = 0;
  for (const SummaryFrame& frame : tables.frames) {
    put_number(plain, frame.name - std::exchange(name, frame.name));
    for (const uint32_t field : {static_cast<uint32_t>(frame.kind), frame.file, frame.module, frame.build_id})
      put_number(plain, field);
    put_signed(plain, frame.line);
  }
  put_packed(section_.bytes, plain, packing);
  section_.table_bytes = plain.size() + tables.frames.size() * sizeof(SummaryFrame) +
                         (tables.strings.size() + tables.label_sets.size()) * sizeof(std::string_view);
}

void SectionWriter::begin_stack(FramePath path) {
  end_stack(path);
  path_.assign(path.begin(), path.end());
}

// Differences wrap around, so that a step back is merely long.
void SectionWriter::add_row(uint32_t labels, uint32_t file, std::string_view amounts) {
  const bool goes_on = stack_rows_ != 0 && labels == last_.labels;
  put_signed(labels_, static_cast<int32_t>(labels - last_.labels));
  put_number(files_, goes_on ? file - last_.file : file);
  last_ = {labels, file};
  const auto [known, is_new] =
      amount_ids_.try_emplace(absl::string_view(amounts.data(), amounts.size()), amount_ids_.size() + 1);
  put_number(ids_, is_new ? 0 : known->second);
  if (is_new) put_text(amounts_, amounts);
  ++stack_rows_;
  if (++block_rows_ == kBlockRows || frames_.size() + twigs_.size() + amounts_.size() > kBlockBytes)
    end_block();
}

void SectionWriter::end_stack(FramePath next) {
  if (stack_rows_ == 0) return;
  const auto shared_with = [this](FramePath other) -> size_t {
    return std::ranges::mismatch(path_, other).in1 - path_.begin();
  };
  const size_t shared = shared_with(written_);
  // A stack keeps its process and its first function.
  const size_t trunk = stack_rows_ > kMostRowsOfTwig
                           ? path_.size()
                           : std::min(std::max({shared, shared_with(next), size_t{2}}), path_.size());
  for (const size_t number :
       {written_.size() - shared, trunk - shared, path_.size() - trunk, std::exchange(stack_rows_, 0)})
    put_number(shapes_, number);
  for (size_t i = shared; i < path_.size(); ++i)
    (i < trunk ? frames_ : twigs_).append(reinterpret_cast<const char*>(&path_[i]), frame_width_);
  written_ = path_;
}

void SectionWriter::end_block() {
  end_stack(path_);
  if (std::exchange(block_rows_, 0) == 0) return;
  for (std::string* stream : {&shapes_, &frames_, &twigs_, &labels_, &files_, &ids_, &amounts_}) {
    put_packed(section_.bytes, *stream, packing_);
    stream->clear();
  }
  amount_ids_.clear();
}

SectionBytes SectionWriter::finish() && {
  end_block();
  return std::move(section_);
}

SectionReader::SectionReader(std::string_view bytes, size_t files, bool skips_twigs)
    : file_count_(files), skips_twigs_(skips_twigs), blocks_(bytes) {
  SummaryBytes from = blocks_.unpack(buffers_.back());
  tables_.strings = take_texts(from);
  tables_.label_sets = take_texts(from);
  const auto string = [&] { return static_cast<uint32_t>(from.below(tables_.strings.size())); };
  uint32_t name = 0;
  for (size_t left = from.count(); left > 0; --left) {
    name += from.below(tables_.strings.size() - name);
    tables_.frames.push_back(
        {name, static_cast<CallKind>(from.below(static_cast<uint8_t>(CallKind::kInterpreted) + 1)), string(),
         string(), string(), from.signed_number()});
  }
  rewind();
}

void SectionReader::rewind() {
  rest_ = blocks_;
  shapes_ = {};
  depth_ = skipped_ = 0;
  last_labels_ = 0;
}

void SectionReader::read_block() {
  auto* buffer = buffers_.begin();
  shapes_ = rest_.unpack(*buffer++);
  frames_ = rest_.unpack(*buffer++).rest();
  twigs_ = skips_twigs_ ? rest_.text() : rest_.unpack(*buffer++).rest();
  for (SummaryBytes* stream : {&labels_, &files_, &ids_}) *stream = rest_.unpack(*buffer++);
  amounts_.clear();
  for (SummaryBytes from = rest_.unpack(*buffer); !from.empty();) {
    if (amounts_.size() == kBlockRows) SummaryBytes::out_of_range();
    amounts_.push_back(from.text());
  }
  used_amounts_ = 0;
}

void SectionReader::read_frames(std::string_view& stream, size_t first, size_t last) {
  if (first == last) return;
  const std::span frames = std::span(path_).subspan(first, last - first);
  const size_t width = frame_width(tables_);
  if (frames.size() * width > stream.size()) SummaryBytes::out_of_range();
  const uint32_t largest =
      width == 2 ? copy_ids<uint16_t>(stream, frames) : copy_ids<uint32_t>(stream, frames);
  if (largest >= tables_.frames.size()) SummaryBytes::out_of_range();
  stream.remove_prefix(frames.size() * width);
}

bool SectionReader::next() {
  begins_block_ = shapes_.empty();
  if (begins_block_ && rest_.empty()) return false;
  if (begins_block_) read_block();

  shared_ = depth_ - shapes_.below(depth_ + 1);
  if (shared_ > path().size()) SummaryBytes::out_of_range();
  const size_t trunk = shared_ + shapes_.below(pprof_limits::kLinesPerStack + 2 - shared_);
  depth_ = trunk + shapes_.below(pprof_limits::kLinesPerStack + 2 - trunk);
  skipped_ = skips_twigs_ ? depth_ - trunk : 0;
  if (depth_ > path_.size()) path_.resize(depth_);
  read_frames(frames_, shared_, trunk);
  read_frames(twigs_, trunk, depth_ - skipped_);
  rows_.resize(shapes_.below(kBlockRows + 1));
  if (trunk == 0 || rows_.empty()) SummaryBytes::out_of_range();

  uint32_t file = 0;
  for (SectionRow& row : rows_) {
    const auto step = static_cast<uint32_t>(labels_.signed_number());
    row.labels = last_labels_ += step;
    row.file = file = (step == 0 ? file : 0) + static_cast<uint32_t>(files_.number());
    const uint64_t id = ids_.number();
    row.amounts = id == 0 ? used_amounts_++ : static_cast<uint32_t>(id - 1);
    if (row.labels >= tables_.label_sets.size() || file >= file_count_ || row.amounts >= amounts_.size())
      SummaryBytes::out_of_range();
  }
  return true;
}

}  // namespace wick
