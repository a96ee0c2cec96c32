#include "cli/push/copies.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/common/output.h"
#include "profile/pprof/pprof.h"
#include "profile/store/new_file.h"

namespace wick {
namespace {

using nlohmann::json;

std::optional<Copy> parse_copy(StoredProfile file, std::string_view bytes) {
  file.bytes = bytes.size();
  try {
    const json header = json::parse(bytes.substr(0, bytes.find('\n')));
    return Copy{std::move(file), header.at("windows"), {header.at("kept_labels"), header.at("no_parked")}};
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Result<Copies> Copies::open(std::string folder) {
  Copies copies;
  copies.folder_ = std::move(folder);
  std::error_code error;
  std::filesystem::create_directory(copies.folder_, error);
  if (error) return fail_errno("cannot create the directory " + printable(copies.folder_), "", error.value());
  for (std::filesystem::directory_iterator entry(copies.folder_, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::optional<StoredProfile> file = parse_profile_name(name);
    if (!file) continue;
    if (std::optional<Copy> copy =
            parse_copy(*file, WICK_TRY(read_file(entry->path(), pprof_limits::kBytes)))) {
      copies.copies_[name] = std::move(*copy);
    } else {
      copies.damaged_.insert(name);
      print_error({"ignoring " + printable(entry->path().string()) + ", which is damaged"});
    }
  }
  if (error) return fail_errno("cannot list " + printable(copies.folder_), "", error.value());
  return copies;
}

Result<> Copies::add(Copy copy, std::string_view pprof) {
  const json header{{"windows", copy.windows},
                    {"kept_labels", copy.options.kept_labels},
                    {"no_parked", copy.options.no_parked}};
  const std::string name = copy.file.name;
  const std::string bytes = header.dump().append("\n").append(pprof);
  NewFile file = WICK_TRY(NewFile::create(folder_ + "/.new", folder_ + "/" + name, 0600));
  WICK_CHECK(file.write(bytes));
  WICK_CHECK(file.rename(NewFile::Existing::kReplace));
  copy.file.bytes = bytes.size();
  copies_[name] = std::move(copy);
  damaged_.erase(name);
  return {};
}

Result<Profile> Copies::read(const Copy& copy) const {
  const Result<std::string> bytes = read_file(folder_ + "/" + copy.file.name, pprof_limits::kBytes);
  if (!bytes && bytes.error().code != ENOENT) return Failure(bytes.error());
  return bytes.and_then([](std::string_view all) { return decode_pprof(all.substr(all.find('\n') + 1)); })
      .map_error([](const Error& error) { return Error{error.message, "", EBADMSG}; });
}

bool Copies::unlink(const std::string& name) const {
  std::error_code error;
  std::filesystem::remove(folder_ + "/" + name, error);
  return !error;
}

}  // namespace wick
