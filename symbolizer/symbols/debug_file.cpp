#include "symbolizer/symbols/debug_file.h"

#include <absl/strings/escaping.h>
#include <libdeflate.h>

#include <cstring>
#include <vector>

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
  const std::string_view bytes(reinterpret_cast<const char*>(section->bytes.data()), section->bytes.size());
  const size_t end = bytes.find('\0');
  if (end == 0 || end == std::string_view::npos) return std::nullopt;
  return Link{std::string(bytes.substr(0, end)), bytes.substr(end + 1)};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

DebugPath build_id_path(const std::string& id) {
  return {Base::kDebugFolder, "/.build-id/" + id.substr(0, 2) + "/" + id.substr(2) + ".debug"};
}

std::optional<DebugFile> first_match(const std::vector<DebugPath>& candidates, const OpenDebugPath& open,
                                     const std::function<bool(const ElfFile&)>& matches) {
  for (const DebugPath& candidate : candidates) {
    Fd fd = open(candidate);
    if (!fd) continue;
    Result<ElfFile> file = ElfFile::open(std::move(fd));
    if (file && matches(*file)) return DebugFile{std::move(*file), candidate};
  }
  return std::nullopt;
}

}  // namespace

std::optional<DebugFile> find_debug_file(const ElfFile& program, const std::string& path,
                                         const OpenDebugPath& open) {
  if (const std::string id = program.build_id(); !id.empty()) {
    auto found = first_match({build_id_path(id)}, open, [&](const ElfFile& f) { return f.build_id() == id; });
    if (found) return found;
  }

  const std::optional<Link> link = read_link(program, ".gnu_debuglink");
  uint32_t checksum = 0;
  if (!link || link->identity.size() < sizeof checksum || !path.starts_with('/')) return std::nullopt;
  std::memcpy(&checksum, link->identity.data() + link->identity.size() - sizeof checksum, sizeof checksum);
  const std::string folder = folder_of(path);
  return first_match({{Base::kTargetRoot, folder + link->name},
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

  constexpr std::string_view kUsualFolder = "/usr/lib/debug/";
  DebugPath named{Base::kTargetRoot, link->name};
  if (link->name.starts_with(kUsualFolder)) {
    named = {Base::kDebugFolder, link->name.substr(kUsualFolder.size() - 1)};
  } else if (!link->name.starts_with('/')) {
    named = {place.base, folder_of(place.path) + link->name};
  }
  return first_match({named, build_id_path(id)}, open, [&](const ElfFile& f) { return f.build_id() == id; });
}

}  // namespace wick
