#include "symbolizer/locate/debug_file.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <libdeflate.h>

#include <cstring>

namespace wick {
namespace {

using Base = DebugPath::Base;

// Both link sections hold a file's name, a zero, and then what identifies the file.
struct Link {
  std::string name;
  std::string_view identity;
};

std::optional<Link> read_link(const ElfFile& file, std::string_view section_name) {
  const std::optional<Section> section = file.section(section_name);
  if (!section) return std::nullopt;
  const std::string_view bytes = as_text(section->bytes);
  const size_t end = bytes.find('\0');
  if (end == 0 || end == std::string_view::npos) return std::nullopt;
  return Link{std::string(bytes.substr(0, end)), bytes.substr(end + 1)};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

bool is_build_id(std::string_view text) {
  return text.size() >= 4 && text.size() <= 128 && text.size() % 2 == 0 &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

DebugPath build_id_path(const std::string& id) {
  return {Base::kDebugFolder, "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug"};
}

std::optional<std::string> build_id_in(const DebugPath& place) {
  if (place.base != Base::kDebugFolder || !place.path.starts_with("/.build-id/")) return std::nullopt;
  std::string id = absl::StrReplaceAll(place.path, {{"/.build-id/", ""}, {"/", ""}, {".debug", ""}});
  return is_build_id(id) ? std::optional(std::move(id)) : std::nullopt;
}

std::optional<DebugFile> find_first(const std::vector<DebugPath>& candidates, const OpenDebugPath& open,
                                    const std::function<bool(const ElfFile&)>& accept) {
  for (const DebugPath& candidate : candidates) {
    Fd fd = open(candidate);
    if (!fd) continue;
    Result<ElfFile> file = ElfFile::open(std::move(fd));
    if (file && accept(*file)) return DebugFile{std::move(*file), candidate};
  }
  return std::nullopt;
}

std::optional<DebugFile> find_debug_file(const ElfFile& program, const std::string& path,
                                         const OpenDebugPath& open) {
  if (program.has_dwarf()) return std::nullopt;
  if (const std::string id = program.build_id(); !id.empty()) {
    auto found = find_first({build_id_path(id)}, open, [&](const ElfFile& f) { return f.build_id() == id; });
    if (found) return found;
  }

  const std::optional<Link> link = read_link(program, ".gnu_debuglink");
  uint32_t checksum = 0;
  if (!link || link->identity.size() < sizeof checksum || !path.starts_with('/')) return std::nullopt;
  std::memcpy(&checksum, link->identity.data() + link->identity.size() - sizeof checksum, sizeof checksum);
  const std::string folder = folder_of(path);
  return find_first({{Base::kTargetRoot, folder + link->name},
                     {Base::kTargetRoot, folder + ".debug/" + link->name},
                     {Base::kDebugFolder, folder + link->name}},
                    open, [&](const ElfFile& file) {
                      return libdeflate_crc32(0, file.bytes().data(), file.bytes().size()) == checksum;
                    });
}

std::optional<DebugFile> find_shared_debug_file(const ElfFile& file, const DebugPath& place,
                                                const OpenDebugPath& open) {
  const std::optional<Link> link = read_link(file, ".gnu_debugaltlink");
  if (!link || link->identity.empty()) return std::nullopt;
  const std::string id = absl::BytesToHexString({link->identity.data(), link->identity.size()});

  DebugPath named{Base::kTargetRoot, link->name};
  if (link->name.starts_with(std::string(kSystemDebugFolder) + "/")) {
    named = {Base::kDebugFolder, link->name.substr(kSystemDebugFolder.size())};
  } else if (!link->name.starts_with('/')) {
    named = {place.base, folder_of(place.path) + link->name};
  }
  return find_first({named, build_id_path(id)}, open, [&](const ElfFile& f) { return f.build_id() == id; });
}

std::vector<DebugPath> find_debug_files(const ElfFile& program, const std::string& path,
                                        const OpenDebugPath& open) {
  std::vector<DebugPath> places;
  const auto search = [&](const auto& find) {
    std::optional<DebugFile> found;
    for (bool was_given_one = true; !found && std::exchange(was_given_one, false);) {
      found = find([&](const DebugPath& place) {
        Fd candidate = open(place);
        was_given_one |= static_cast<bool>(candidate);
        return candidate;
      });
    }
    if (found) places.push_back(found->place);
    return found;
  };
  const std::optional<DebugFile> debug =
      search([&](const OpenDebugPath& next) { return find_debug_file(program, path, next); });
  search([&](const OpenDebugPath& next) {
    return find_shared_debug_file(debug ? debug->elf : program,
                                  debug ? debug->place : DebugPath{.path = path}, next);
  });
  return places;
}

std::vector<DebugPath> dwp_paths(const std::string& path) {
  if (!path.starts_with('/')) return {};
  return {{Base::kTargetRoot, path + ".dwp"}, {Base::kDebugFolder, path + ".dwp"}};
}

// Where the compiler wrote it, then beside the program.
std::vector<DebugPath> dwo_paths(const std::string& path, const std::string& name, const char* build_folder) {
  std::vector<DebugPath> places{{.path = name}};
  if (!name.starts_with('/')) {
    if (build_folder != nullptr) places.push_back({.path = build_folder + ("/" + name)});
    places.push_back({.path = folder_of(path) + name});
  }
  if (name.find('/') != std::string::npos)
    places.push_back({.path = folder_of(path) + name.substr(name.rfind('/') + 1)});
  std::erase_if(places, [](const DebugPath& place) { return !place.path.starts_with('/'); });
  return places;
}

}  // namespace wick
