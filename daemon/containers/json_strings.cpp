#include "daemon/containers/json_strings.h"

#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

namespace wick {
namespace {

constexpr size_t kMostLevels = 64;

class StringFinder final : public nlohmann::json::json_sax_t {
 public:
  explicit StringFinder(const std::function<void(JsonPath, std::string_view)>& take) : take_(take) {}

  [[nodiscard]] bool is_too_deep() const { return path_.size() > kMostLevels; }

  bool null() override { return begin_value(); }
  bool boolean(bool) override { return begin_value(); }
  bool number_integer(number_integer_t) override { return begin_value(); }
  bool number_unsigned(number_unsigned_t) override { return begin_value(); }
  bool number_float(number_float_t, const string_t&) override { return begin_value(); }
  bool binary(binary_t&) override { return begin_value(); }
  bool string(string_t& text) override {
    begin_value();
    take_(path_, text);
    return true;
  }

  bool start_object(size_t) override { return enter(std::nullopt); }
  bool start_array(size_t) override { return enter(0); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& text) override {
    path_.back() = text;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override { return false; }

 private:
  bool begin_value() {
    if (!indexes_.empty()) {
      if (std::optional<size_t>& index = indexes_.back()) path_.back() = std::to_string((*index)++);
    }
    return true;
  }

  bool enter(std::optional<size_t> index) {
    begin_value();
    path_.emplace_back();
    indexes_.push_back(index);
    return !is_too_deep();
  }

  bool leave() {
    path_.pop_back();
    indexes_.pop_back();
    return true;
  }

  const std::function<void(JsonPath, std::string_view)>& take_;
  std::vector<std::string> path_;
  std::vector<std::optional<size_t>> indexes_;  // Of the next element, for each level that is an array.
};

}  // namespace

Result<> for_each_string(std::string_view json, const std::function<void(JsonPath, std::string_view)>& take) {
  StringFinder finder(take);
  if (nlohmann::json::sax_parse(json.begin(), json.end(), &finder)) return {};
  return fail(finder.is_too_deep() ? "it is nested too deeply" : "it is not JSON");
}

}  // namespace wick
