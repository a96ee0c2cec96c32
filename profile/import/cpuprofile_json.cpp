#include "profile/import/cpuprofile_json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "profile/import/import_builder.h"
#include "profile/import/import_limits.h"

namespace wick {
namespace {

using nlohmann::json;

class FieldPicker final : public json::json_sax_t {
 public:
  bool null() override { return other_value(); }
  bool boolean(bool) override { return other_value(); }
  bool binary(binary_t&) override { return other_value(); }
  bool number_integer(int64_t value) override { return number(static_cast<double>(value), value); }
  bool number_float(double value, const std::string&) override { return number(value, std::nullopt); }
  bool number_unsigned(uint64_t value) override {
    return value <= INT64_MAX ? number_integer(static_cast<int64_t>(value))
                              : number(static_cast<double>(value), std::nullopt);
  }

  bool string(std::string& text) override {
    if (!is_in_node()) return other_value();
    if (key_ == "functionName") node().function = text;
    if (key_ == "url") node().url = text;
    return true;
  }

  bool key(std::string& text) override {
    key_ = text;
    return true;
  }

  bool start_object(size_t) override {
    if (open_.empty()) return enter(Part::kProfile);
    if (part() == Part::kNode && key_ == "callFrame") return enter(Part::kCallFrame);
    const bool is_head = part() == Part::kProfile && key_ == "head";
    if (!is_head && part() != Part::kNodes && part() != Part::kChildren)
      return other_value() && enter(Part::kOther);
    if (fields_.nodes.size() == import_limits::kV8Nodes)
      return stop(past_limit(import_limits::kV8Nodes, "nodes"));
    fields_.is_nested |= is_head;
    fields_.nodes.emplace_back();
    if (part() == Part::kChildren) fields_.nodes.back().enclosing = open_.back().node;
    if (!enter(Part::kNode)) return false;
    open_.back().node = fields_.nodes.size() - 1;
    return true;
  }

  bool start_array(size_t) override {
    if (part() == Part::kNode && key_ == "children") return enter(Part::kChildren);
    if (part() == Part::kProfile) {
      if (key_ == "nodes") return enter(Part::kNodes);
      if (key_ == "samples") return enter(Part::kSamples);
      if (key_ == "timeDeltas") return enter(Part::kDeltas);
      if (key_ == "timestamps") return enter(Part::kTimes);
    }
    return other_value() && enter(Part::kOther);
  }

  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool parse_error(size_t position, const std::string&, const json::exception&) override {
    return stop(invalid_cpuprofile(fmt::format("its JSON is cut short or damaged at byte {}", position)));
  }

  Result<CpuprofileFields> finish() && {
    if (error_) return Failure(*error_);
    if (fields_.is_nested) fields_.start *= 1e6;  // It was in seconds.
    return std::move(fields_);
  }

 private:
  // From kNodes on, they are lists in which every value counts.
  enum class Part : uint8_t {
    kOther,
    kProfile,
    kNode,
    kCallFrame,
    kNodes,
    kChildren,
    kSamples,
    kDeltas,
    kTimes
  };

  struct Open {
    Part part = Part::kOther;
    size_t node = 0;
  };

  [[nodiscard]] Part part() const { return open_.empty() ? Part::kOther : open_.back().part; }
  [[nodiscard]] bool is_in_node() const { return part() == Part::kNode || part() == Part::kCallFrame; }
  CpuprofileNode& node() { return fields_.nodes[open_.back().node]; }

  bool stop(const Failure& failure) {
    error_ = failure.value();
    return false;
  }

  bool enter(Part inner) {
    if (open_.size() == import_limits::kJsonNesting)
      return stop(past_limit(import_limits::kJsonNesting, "levels of nesting"));
    open_.push_back({inner, open_.empty() ? 0 : open_.back().node});
    return true;
  }

  bool other_value() {
    return part() < Part::kNodes ||
           stop(invalid_cpuprofile("a list of nodes, samples or times has a value of another type"));
  }

  template <typename Number>
  bool append(std::vector<Number>& list, Number value) {
    if (list.size() == import_limits::kV8Samples)
      return stop(past_limit(import_limits::kV8Samples, "samples"));
    list.push_back(value);
    return true;
  }

  bool number(double value, std::optional<int64_t> whole) {
    if (part() == Part::kDeltas) return append(fields_.deltas, value);
    if (part() == Part::kTimes) return append(fields_.times, value);
    if (part() == Part::kSamples && whole) return append(fields_.samples, *whole);
    if (part() == Part::kChildren && whole) {
      if (++children_ > import_limits::kV8Nodes) return stop(past_limit(import_limits::kV8Nodes, "nodes"));
      node().children.push_back(*whole);
      return true;
    }
    if (part() == Part::kProfile && key_ == "startTime") fields_.start = value;
    if (!is_in_node()) return other_value();
    if (key_ != "id" && key_ != "parent" && key_ != "lineNumber" && key_ != "hitCount") return true;
    if (!whole) return stop(invalid_cpuprofile(fmt::format("a node's {} is not a whole number", key_)));
    if (key_ == "id") node().id = whole;
    if (key_ == "parent") node().parent = whole;
    if (key_ == "lineNumber") node().line = *whole;
    if (key_ == "hitCount") node().hits = *whole;
    return true;
  }

  CpuprofileFields fields_;
  std::vector<Open> open_;
  std::string key_;
  size_t children_ = 0;
  std::optional<Error> error_;
};

}  // namespace

Failure invalid_cpuprofile(std::string_view reason) {
  return fail(fmt::format("not a valid V8 CPU profile: {}", reason),
              "give a complete file from `node --cpu-prof` or from the browser's developer tools");
}

Result<CpuprofileFields> parse_cpuprofile(std::string_view text) {
  FieldPicker picker;
  json::sax_parse(text, &picker);
  return std::move(picker).finish();
}

}  // namespace wick
