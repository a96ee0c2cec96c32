#include "daemon/config/config.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/fd.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config/keys.h"

namespace wick {
namespace {

// Where a key or a section is written. The top level is the section "".
struct Place {
  std::string_view section;
  std::string_view key;

  static Place of(std::string_view name) {
    const size_t dot = name.find('.');
    return dot == std::string_view::npos ? Place{"", name} : Place{name.substr(0, dot), name.substr(dot + 1)};
  }
  [[nodiscard]] std::string name() const {
    return fmt::format("{}{}{}", section, section.empty() ? "" : ".", key);
  }
  bool operator==(const Place&) const = default;
};

// By spelling. A key of another section wins only if it is a near miss, and nearer than any of this one.
Place nearest_place(Place written) {
  const std::string typed = absl::AsciiStrToLower(std::string(written.key.substr(0, 64)));
  std::vector<Place> places;
  for (const ConfigKey& key : config_key_table()) {
    const Place place = places.emplace_back(Place::of(key.name));
    if (!place.section.empty()) places.push_back({"", place.section});
  }
  return std::ranges::min(places, {}, [&](const Place& place) {
    size_t distance = std::min(edit_distance(typed, place.key), edit_distance(typed, place.name()));
    if (typed.size() > 2 && place.key.find(typed) != std::string_view::npos) {
      distance = std::min<size_t>(distance, 1);
    }
    const bool elsewhere = place.section != written.section;
    return std::tuple(elsewhere && distance > 2, distance, elsewhere);
  });
}

Failure unknown_key(Place written, const YAML::Mark& mark) {
  const Place nearest = nearest_place(written);
  std::string fix = fmt::format("did you mean \"{}\"?", nearest.name());
  if (nearest.section != written.section) {
    fix += nearest.section.empty()
               ? " It goes at the top level, not indented"
               : fmt::format(" Write `{}:` indented under `{}:`", nearest.key, nearest.section);
  }
  return fail_at(mark, "unknown key " + quote(written.name()), std::move(fix));
}

Result<> read_section(const Setting& setting, Config& config) {
  const auto& [section, mark, node] = setting;
  const std::vector<ConfigKey>& table = config_key_table();
  if (!node.IsMap() && !node.IsNull()) {
    const std::string problem = "expected keys, not " + (node.IsScalar() ? quote(node.Scalar()) : "a list");
    if (section.empty())
      return fail_at(mark, problem, "write lines of `key: value`, with a space after the colon");
    std::vector<std::string_view> keys;
    for (const ConfigKey& key : table) {
      const Place place = Place::of(key.name);
      if (place.section == section) keys.push_back(place.key);
    }
    return fail_at(
        mark, section + ": " + problem,
        fmt::format("write `key: value` on indented lines below it, for any of: {}", fmt::join(keys, ", ")));
  }
  for (const auto& entry : node) {
    const Place place{section, entry.first.Scalar()};
    if (place == Place{"", "jit"}) continue;  // It has no effect, but installed files have it.
    const Setting child{place.name(), entry.first.Mark(), entry.second};
    const auto key = std::ranges::find(table, place, [](const ConfigKey& k) { return Place::of(k.name); });
    const auto is_inside = [&](const ConfigKey& k) { return Place::of(k.name).section == place.key; };
    if (key != table.end()) {
      WICK_CHECK(key->read(child, config));
    } else if (section.empty() && !place.key.empty() && std::ranges::any_of(table, is_inside)) {
      WICK_CHECK(read_section(child, config));
    } else {
      return unknown_key(place, child.mark);
    }
  }
  return {};
}

Failure too_large(std::string_view name) {
  return fail(fmt::format("{} is larger than {}", printable(name), format_size(kMaxYamlBytes)),
              "check that it is wickd's configuration");
}

Result<> check_unchanged(std::string_view key, const std::string& running, const std::string& next) {
  if (running == next) return {};
  return fail(fmt::format("{} changed from {} to {}, which needs a restart", key, running, next),
              "restart wickd, or change it back and reload");
}

}  // namespace

Result<Config> parse_config(std::string_view text, std::string_view name) {
  if (text.size() > kMaxYamlBytes) return too_large(name);
  Config config;
  const Result<> read = parse_yaml(text).and_then(
      [&config](const YAML::Node& root) { return read_section({"", root.Mark(), root}, config); });
  if (!read) return fail(printable(name) + ":" + read.error().message, read.error().fix);
  return config;
}

Result<Config> load_config(const std::string& path) {
  Result<std::string> text = read_file(path, kMaxYamlBytes);
  if (text) return parse_config(*text, path);
  if (text.error().code == EFBIG) return too_large(path);
  return fail_errno("cannot read " + printable(path), "give --config a YAML file that wickd can read",
                    text.error().code);
}

Result<> check_reloadable(const Config& running, const Config& next) {
  WICK_CHECK(check_unchanged("socket", running.socket, next.socket));
  return check_unchanged("storage.directory", running.storage.directory, next.storage.directory);
}

}  // namespace wick
