#include "profile/profile_builder.h"

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>
#include <utf8.h>

#include <algorithm>
#include <tuple>

#include "profile/saturate.h"

namespace wick {
namespace {

size_t hash_of(std::string_view text) { return absl::HashOf(text); }
size_t hash_of(const Mapping& m) { return absl::HashOf(m.file, m.build_id, m.start, m.limit, m.file_offset); }
size_t hash_of(const Function& f) { return absl::HashOf(f.name, f.system_name, f.file, f.start_line); }
size_t hash_of(const Sample& s) {
  return absl::HashOf(s.stack, s.labels, number_of(s.time), number_of(s.until), s.offset.count(),
                      s.length.count());
}
size_t hash_of(const std::vector<LocationId>& stack) { return absl::HashOf(stack); }

size_t hash_of(const Location& location) {
  size_t hash = absl::HashOf(location.mapping, location.address);
  for (const Line& line : location.lines) hash = absl::HashOf(hash, line.function, line.line);
  return hash;
}

size_t hash_of(const std::vector<Label>& labels) {
  size_t hash = 0;
  for (const Label& label : labels)
    hash = absl::HashOf(hash, label.key, label.text, label.number, label.unit);
  return hash;
}

template <typename Row>
size_t heap_bytes(const Row& /*row*/) {
  return 0;
}
template <typename Element>
size_t heap_bytes(const std::vector<Element>& row) {
  return row.size() * sizeof(Element);
}
size_t heap_bytes(const std::string& text) { return text.size(); }
size_t heap_bytes(const Location& location) { return heap_bytes(location.lines); }

// Finds the rows of one table by value. It holds only ids, so each row is in memory once.
template <typename Row, typename Key = Row>
class Index {
 public:
  explicit Index(std::vector<Row>& rows) : rows_(&rows), ids_(0, Hash{&rows}, Equal{&rows}) {
    for (uint32_t id = 0; id < rows.size(); ++id) {
      ids_.insert(id);
      heap_bytes_ += heap_bytes(rows[id]);
    }
  }

  uint32_t intern(const Key& key) {
    return *ids_.lazy_emplace(key, [&](const auto& construct) {
      heap_bytes_ += heap_bytes(rows_->emplace_back(key));
      construct(static_cast<uint32_t>(rows_->size() - 1));
    });
  }

  [[nodiscard]] size_t memory_bytes() const {
    return rows_->capacity() * sizeof(Row) + heap_bytes_ + ids_.capacity() * (sizeof(uint32_t) + 1);
  }

 private:
  struct Hash {
    using is_transparent = void;
    const std::vector<Row>* rows;
    size_t operator()(const Key& key) const { return hash_of(key); }
    size_t operator()(uint32_t id) const { return (*this)(static_cast<const Key&>((*rows)[id])); }
  };
  struct Equal {
    using is_transparent = void;
    const std::vector<Row>* rows;
    bool operator()(uint32_t id, const Key& key) const { return (*rows)[id] == key; }
    bool operator()(uint32_t id, uint32_t other) const { return id == other; }
  };

  std::vector<Row>* rows_;
  absl::flat_hash_set<uint32_t, Hash, Equal> ids_;
  size_t heap_bytes_ = 0;
};

}  // namespace

struct ProfileBuilder::State {
  explicit State(Profile start) : profile(std::move(start)) {}

  Profile profile;
  Index<std::string, std::string_view> strings{profile.strings};
  Index<Mapping> mappings{profile.mappings};
  Index<Function> functions{profile.functions};
  Index<Location> locations{profile.locations};
  Index<std::vector<LocationId>> stacks{profile.stacks};
  Index<std::vector<Label>> label_sets{profile.label_sets};
  Index<Sample> samples{profile.samples};

  // Reused for each look-up, so that finding a known stack or label set allocates nothing.
  std::vector<LocationId> stack;
  std::vector<Label> labels;
};

ProfileBuilder::ProfileBuilder(std::vector<Column> columns)
    : ProfileBuilder(Profile{.columns = std::move(columns)}) {}
ProfileBuilder::ProfileBuilder(Profile profile) : state_(std::make_unique<State>(std::move(profile))) {}
ProfileBuilder::ProfileBuilder(ProfileBuilder&&) noexcept = default;
ProfileBuilder& ProfileBuilder::operator=(ProfileBuilder&&) noexcept = default;
ProfileBuilder::~ProfileBuilder() = default;

StringId ProfileBuilder::string(std::string_view text) {
  if (utf8::is_valid(text)) return state_->strings.intern(text);
  return state_->strings.intern(utf8::replace_invalid(text));
}

MappingId ProfileBuilder::mapping(const Mapping& mapping) { return state_->mappings.intern(mapping); }
FunctionId ProfileBuilder::function(const Function& function) { return state_->functions.intern(function); }
LocationId ProfileBuilder::location(const Location& location) { return state_->locations.intern(location); }

LocationId ProfileBuilder::provisional_location(const Location& location) {
  state_->profile.locations.push_back(location);
  return state_->profile.locations.size() - 1;
}

void ProfileBuilder::revise(LocationId provisional, Location location) {
  state_->profile.locations[provisional] = std::move(location);
}

StackId ProfileBuilder::stack(std::span<const LocationId> locations) {
  state_->stack.assign(locations.begin(), locations.end());
  return state_->stacks.intern(state_->stack);
}

LabelSetId ProfileBuilder::label_set(std::span<const Label> labels) {
  state_->labels.assign(labels.begin(), labels.end());
  std::ranges::sort(state_->labels, {},
                    [](const Label& l) { return std::tuple(l.key, l.text, l.number, l.unit); });
  return state_->label_sets.intern(state_->labels);
}

void ProfileBuilder::add(const Sample& sample, std::span<const int64_t> values) {
  Profile& profile = state_->profile;
  const size_t width = profile.columns.size();
  const size_t row = state_->samples.intern(sample) * width;
  profile.values.resize(profile.samples.size() * width);
  for (size_t i = 0; i < width; ++i)
    profile.values[row + i] = saturating_add(profile.values[row + i], values[i]);
}

size_t ProfileBuilder::column(const Column& column) { return add_column(state_->profile, column); }

Profile& ProfileBuilder::profile() { return state_->profile; }

size_t ProfileBuilder::memory_bytes() const {
  const State& state = *state_;
  return state.strings.memory_bytes() + state.mappings.memory_bytes() + state.functions.memory_bytes() +
         state.locations.memory_bytes() + state.stacks.memory_bytes() + state.label_sets.memory_bytes() +
         state.samples.memory_bytes() + state.profile.values.capacity() * sizeof(int64_t);
}

}  // namespace wick
