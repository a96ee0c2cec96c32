#include "analysis/code/bundle.h"

#include <sys/stat.h>

#include <set>

#include "analysis/code/binary.h"
#include "analysis/names.h"
#include "base/text.h"
#include "profile/pprof.h"

namespace wick {
namespace {

class Bundler {
 public:
  Bundler(const Profile& profile, FileSearch& search)
      : search_(search),
        writer_(encode_pprof(profile)),
        profiled_(profile.start == WallTime() ? WallTime::max() : profile.start + profile.duration) {
    for (const Location& location : profile.locations) {
      const uint32_t module = modules_.add(profile, location);
      if (!note_sources(frames_of(profile, location)))
        without_lines_[module].push_back(offset_of(profile, location));
    }
  }

  Result<> add_binaries() {
    for (uint32_t id = 0; id < modules_.modules().size(); ++id) {
      const CodeModule& module = modules_.modules()[id];
      const Result<Binary> binary = Binary::find(search_, module);
      if (!binary) {
        // Without a fix there never was a file.
        if (!binary.error().fix.empty()) bundle_.missing_binaries.emplace_back(module.path, binary.error());
        continue;
      }
      if (module.build_id.empty())
        doubt(binary->parts().front().file,
              "may not be the binary that ran: the profile has no build id to prove it");
      for (const BinaryPart& part : binary->parts())
        WICK_CHECK(add(&part == &binary->parts().front() ? BundledKind::binary : BundledKind::debug,
                       part.member, part.file));
      for (const uint64_t offset : without_lines_[id]) {
        if (const auto address = binary->address_of(offset)) note_sources(binary->frames_at(*address));
      }
    }
    return {};
  }

  Result<> add_sources() {
    for (const std::string& path : sources_) {
      if (const std::optional<FoundFile> file = search_.find_source(path)) {
        if (file->modified > profiled_)
          doubt(*file, "is newer than the profile, so its lines may have moved");
        if (struct stat status{}; ::fstat(file->fd.get(), &status) == 0 && (status.st_mode & S_IROTH) == 0)
          doubt(*file, "is private, and is in the archive; --no-sources leaves it out");
        WICK_CHECK(add(BundledKind::source, source_member(path), *file));
      } else {
        bundle_.missing_sources.push_back(path);
      }
    }
    return {};
  }

  Result<Bundle> finish() && {
    bundle_.zip = WICK_TRY(writer_.pack());
    return std::move(bundle_);
  }

 private:
  void doubt(const FoundFile& file, const char* what) {
    bundle_.doubts.push_back({printable(file.place) + " " + what});
  }

  // False if the frames name none.
  bool note_sources(const std::vector<SourceFrame>& frames) {
    for (const SourceFrame& frame : frames) {
      if (!frame.file.empty()) sources_.insert(frame.file);
    }
    return !frames.empty() && !frames.back().file.empty();
  }

  Result<> add(BundledKind kind, const std::string& member, const FoundFile& file) {
    if (members_.insert(member).second)
      bundle_.files.push_back({kind, member, file.place, WICK_TRY(writer_.add(member, file.fd.get()))});
    return {};
  }

  FileSearch& search_;
  ArchiveWriter writer_;
  WallTime profiled_;
  ModuleTable modules_;
  std::map<uint32_t, std::vector<uint64_t>> without_lines_;  // Offsets, by module.
  std::set<std::string> sources_;
  std::set<std::string> members_;
  Bundle bundle_;
};

}  // namespace

Result<Bundle> make_bundle(const Profile& profile, FileSearch& search, bool with_sources) {
  Bundler bundler(profile, search);
  WICK_CHECK(bundler.add_binaries());
  if (with_sources) WICK_CHECK(bundler.add_sources());
  return std::move(bundler).finish();
}

}  // namespace wick
