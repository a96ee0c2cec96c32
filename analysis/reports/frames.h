// The stacks of one profile as named frames, at a chosen level of detail. Each location is named once.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/reports/name_table.h"
#include "profile/profile.h"

namespace wick {

enum class Detail : uint8_t {
  kFunction,     // "parse", with a frame for each inlined call
  kLine,         // "parse src/parse.c:41", likewise
  kInstruction,  // "app+0x1139 parse"
  kModule,       // "app"
};

std::optional<Detail> parse_detail(std::string_view text);

class Frames {
 public:
  Frames(const Profile& profile, Detail detail, NameTable& names)
      : profile_(profile),
        detail_(detail),
        names_(names),
        locations_(profile.locations.size()),
        functions_(profile.functions.size()) {}

  // Ids in the name table, the leaf first, and never none. Valid until the next call.
  std::span<const uint32_t> of(StackId stack);

 private:
  // A location's part of `ids_`. Empty until it is named.
  struct Part {
    uint32_t first = 0;
    uint32_t size = 0;
  };

  Part name(const Location& location);
  uint32_t name(const Location& location, const Line& line);

  const Profile& profile_;
  Detail detail_;
  NameTable& names_;
  std::vector<Part> locations_;
  std::vector<std::optional<uint32_t>> functions_;
  std::vector<uint32_t> ids_;
  std::vector<uint32_t> frames_;
};

}  // namespace wick
