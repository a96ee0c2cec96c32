#include "profile/import/cpuprofile.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profile/import/cpuprofile_json.h"
#include "profile/import/import_builder.h"
#include "profile/import/import_limits.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kNoParent = SIZE_MAX;

// Nodes are known by their index in the file.
class CpuprofileTree {
 public:
  CpuprofileTree(const CpuprofileFields& fields, ImportBuilder& builder)
      : fields_(fields),
        builder_(builder),
        parents_(fields.nodes.size(), kNoParent),
        locations_(parents_.size()),
        stacks_(parents_.size()) {}

  Result<> link() {
    const std::vector<CpuprofileNode>& nodes = fields_.nodes;
    if (nodes.empty()) return invalid_cpuprofile("it has no nodes");
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].id && !by_id_.try_emplace(*nodes[i].id, i).second)
        return invalid_cpuprofile(fmt::format("node {} is defined twice", *nodes[i].id));
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].enclosing) WICK_CHECK(set_parent(i, *nodes[i].enclosing));
      if (nodes[i].parent) WICK_CHECK(set_parent(i, WICK_TRY(find(*nodes[i].parent))));
      for (const int64_t child : nodes[i].children) WICK_CHECK(set_parent(WICK_TRY(find(child)), i));
    }
    return {};
  }

  [[nodiscard]] Result<size_t> find(int64_t id) const {
    if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
    return invalid_cpuprofile(fmt::format("node {} is used but not defined", id));
  }

  Result<StackId> stack_of(size_t leaf) {
    if (stacks_[leaf]) return *stacks_[leaf];
    std::vector<LocationId> stack;
    for (size_t node = leaf; node != kNoParent; node = parents_[node]) {
      if (stack.size() > parents_.size()) return invalid_cpuprofile("a node is its own ancestor");
      if (parents_[node] == kNoParent && fields_.nodes[node].function == "(root)") break;
      if (!locations_[node]) locations_[node] = WICK_TRY(builder_.location_of(frame_of(fields_.nodes[node])));
      stack.push_back(*locations_[node]);
    }
    if ((frames_ += stack.size()) > import_limits::kV8Frames)
      return past_limit(import_limits::kV8Frames, "frames in all stacks");
    return stacks_[leaf].emplace(WICK_TRY(builder_.stack_of(stack)));
  }

 private:
  Result<> set_parent(size_t child, size_t parent) {
    if (parents_[child] != kNoParent && parents_[child] != parent)
      return invalid_cpuprofile(fmt::format("node {} has two parents", fields_.nodes[child].id.value_or(0)));
    parents_[child] = parent;
    return {};
  }

  [[nodiscard]] ImportedFrame frame_of(const CpuprofileNode& node) const {
    constexpr std::string_view kScheme = "file://";
    ImportedFrame frame{.function = node.function, .file = node.url, .module = "[js]"};
    if (frame.function.empty()) frame.function = "(anonymous)";
    if (frame.file.starts_with(kScheme)) frame.file.remove_prefix(kScheme.size());
    if (node.line >= 0 && node.line < INT64_MAX) frame.line = node.line + (fields_.is_nested ? 0 : 1);
    return frame;
  }

  const CpuprofileFields& fields_;
  ImportBuilder& builder_;
  absl::flat_hash_map<int64_t, size_t> by_id_;
  std::vector<size_t> parents_;
  std::vector<std::optional<LocationId>> locations_;
  std::vector<std::optional<StackId>> stacks_;
  size_t frames_ = 0;
};

struct TimedNode {
  std::chrono::nanoseconds time;
  size_t node = 0;
};

// In the order of their times. V8 has two sources of samples, so a delta can be negative.
Result<std::vector<TimedNode>> samples_in_order(const CpuprofileFields& fields, const CpuprofileTree& tree) {
  const bool has_deltas = !fields.deltas.empty();
  const std::vector<double>& given = has_deltas ? fields.deltas : fields.times;
  // The old form may have a time for the end too.
  if (given.size() != fields.samples.size() && (has_deltas || given.size() != fields.samples.size() + 1))
    return invalid_cpuprofile(
        fmt::format("it has {} times for {} samples", given.size(), fields.samples.size()));
  std::vector<TimedNode> samples;
  samples.reserve(given.size());
  double microseconds = fields.start;
  for (size_t i = 0; i < fields.samples.size(); ++i) {
    microseconds = has_deltas ? microseconds + given[i] : given[i];
    const int64_t whole = std::abs(microseconds) < 0x1p62 ? std::llround(microseconds) : -1;
    const auto time = clock_time(whole / std::micro::den, whole % std::micro::den * 1000);
    if (!time) return invalid_cpuprofile(fmt::format("the time of sample {} is out of range", i + 1));
    samples.push_back({*time, WICK_TRY(tree.find(fields.samples[i]))});
  }
  std::ranges::stable_sort(samples, {}, &TimedNode::time);
  return samples;
}

Result<> add_timed(const CpuprofileFields& fields, CpuprofileTree& tree, ImportBuilder& builder) {
  builder.add_column(kColumns.wall.column());
  const std::vector<TimedNode> samples = WICK_TRY(samples_in_order(fields, tree));
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::chrono::nanoseconds length =
        samples[std::min(i + 1, samples.size() - 1)].time - samples[i].time;
    const StackId stack = WICK_TRY(tree.stack_of(samples[i].node));
    WICK_CHECK(builder.add_sample(stack, std::array<int64_t, 2>{1, length.count()}, samples[i].time));
  }
  return {};
}

// A profile without times has only counts: in its samples, or else in its nodes.
Result<> add_counted(const CpuprofileFields& fields, CpuprofileTree& tree, ImportBuilder& builder) {
  const auto add = [&](size_t node, int64_t count) -> Result<> {
    if (count < 0) return invalid_cpuprofile("a node's hitCount is negative");
    if (count == 0) return {};
    return builder.add_sample(WICK_TRY(tree.stack_of(node)), std::array{count}, std::nullopt);
  };
  for (const int64_t id : fields.samples) WICK_CHECK(add(WICK_TRY(tree.find(id)), 1));
  for (size_t i = 0; fields.samples.empty() && i < fields.nodes.size(); ++i)
    WICK_CHECK(add(i, fields.nodes[i].hits));
  return {};
}

}  // namespace

bool looks_like_cpuprofile(std::string_view start) {
  const auto has = [start](std::string_view text) { return start.find(text) != std::string_view::npos; };
  const size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string_view::npos || start[first] != '{') return false;
  // Whatever the order of the keys, one of these comes before the first long list.
  return has(R"("timeDeltas")") || (has(R"("nodes")") && has(R"("callFrame")")) ||
         (has(R"("head")") && has(R"("functionName")")) || (has(R"("startTime")") && has(R"("samples")"));
}

Result<Profile> import_cpuprofile(std::string_view json, size_t file_bytes) {
  if (json.size() > import_limits::kJsonBytes) return past_limit(import_limits::kJsonBytes, "bytes of JSON");
  const CpuprofileFields fields = WICK_TRY(parse_cpuprofile(json));
  ImportBuilder builder({kColumns.samples.column()}, file_bytes);
  CpuprofileTree tree(fields, builder);
  WICK_CHECK(tree.link());
  const bool has_times = !fields.deltas.empty() || !fields.times.empty();
  WICK_CHECK(has_times ? add_timed(fields, tree, builder) : add_counted(fields, tree, builder));
  return builder.finish();
}

}  // namespace wick
