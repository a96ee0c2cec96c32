#include "analysis/code/bundle.h"

#include <set>

#include "analysis/code/binary.h"
#include "analysis/code/known_time.h"
#include "analysis/code/runners.h"
#include "analysis/query/archive.h"
#include "base/text.h"
#include "profile/names.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

// What the samples say of one module.
struct SampledModule {
  Runners runners;
  std::map<std::string, Runners> sources;
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> without_lines;  // Some of those.
};

// Without users where only the launcher was.
std::vector<Runners> runners_by_location(const Profile& profile) {
  SampleRunners runners(profile);
  std::vector<Runners> by_stack(profile.stacks.size());
  const std::vector<bool> is_launcher = find_launchers(profile);
  for (const Sample& sample : profile.samples) {
    if (!is_launcher[sample.labels]) runners.add(sample, by_stack[sample.stack]);
  }
  std::vector<Runners> by_location(profile.locations.size());
  for (StackId stack = 0; stack < by_stack.size(); ++stack) {
    for (const LocationId location : profile.stacks[stack]) by_location[location].add(by_stack[stack]);
  }
  return by_location;
}

class Bundler {
 public:
  Bundler(const Profile& profile, FileSearch& search)
      : search_(search),
        writer_(encode_pprof(profile)),
        profiled_(date_or_never(profile.start + profile.duration)) {
    const std::vector<Runners> runners = runners_by_location(profile);
    for (LocationId id = 0; id < profile.locations.size(); ++id) {
      if (runners[id].users.empty()) continue;
      const Location& location = profile.locations[id];
      SampledModule& sampled = sampled_[modules_.add(profile, location)];
      sampled.runners.add(runners[id]);
      sampled.offsets.push_back(offset_of(profile, location));
      const std::vector<SourceFrame> frames = frames_of(profile, location);
      for (const SourceFrame& frame : frames) sampled.sources[frame.file].add(runners[id]);
      if (frames.empty() || frames.back().file.empty())
        sampled.without_lines.push_back(offset_of(profile, location));
    }
  }

  Result<> add_binaries(bool with_sources) {
    for (auto& [id, sampled] : sampled_) {
      const CodeModule& module = modules_.modules()[id];
      const Result<std::unique_ptr<Binary>> binary = Binary::find(search_, worker_, module, sampled.runners);
      // Without a fix there never was a file.
      if (!binary && !binary.error().fix.empty())
        bundle_.missing_binaries.emplace_back(module.path, binary.error());
      if (binary) {
        WICK_CHECK(add_parts(module, **binary));
        WICK_CHECK(look_up_with_split_files(sampled.offsets, **binary));
      }
      if (with_sources) note_sources(module, sampled, binary ? binary->get() : nullptr);
    }
    return {};
  }

  // It is enough that one of the modules which name a source has the right to it.
  Result<> add_sources() {
    for (const auto& [path, all_authors] : sources_) {
      Result<FoundFile> file = Failure(Error());
      for (auto authors = all_authors.begin(); !file && authors != all_authors.end(); ++authors)
        file = search_.find(sought_source(path, *authors), [](const FoundFile&) { return true; });
      if (file) {
        if (file->modified > profiled_)
          doubt(*file, "is newer than the profile, so its lines may have moved");
        if (file->is_private)
          doubt(*file, "is not world-readable, but is in the archive; --no-sources leaves it out");
        WICK_CHECK(add(BundledKind::kSource, source_member(path), *file));
      } else if (is_withheld(file.error())) {
        bundle_.withheld_sources.emplace(path, file.error());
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

  Result<> add_parts(const CodeModule& module, const Binary& binary) {
    if (module.build_id.empty())
      doubt(binary.file(), "may not be the binary that ran: the profile has no build id to prove it");
    for (const BinaryPart& part : binary.parts())
      WICK_CHECK(add(&part == &binary.parts().front() ? BundledKind::kBinary : BundledKind::kDebug,
                     part.member, part.file));
    return {};
  }

  Result<> look_up_with_split_files(std::vector<uint64_t> offsets, Binary& binary) {
    for (uint64_t& offset : offsets) offset = binary.address_of(offset).value_or(UINT64_MAX);
    binary.look_up(offsets);
    for (const SoughtFile& wanted : binary.split_files()) {
      if (const Result<FoundFile> file = binary.find_split(wanted))
        WICK_CHECK(add(BundledKind::kDebug, wanted.member, *file));
    }
    return {};
  }

  void note_sources(const CodeModule& module, SampledModule& sampled, Binary* binary) {
    if (binary != nullptr) {
      for (const uint64_t offset : sampled.without_lines) {
        for (const SourceFrame& frame : binary->frames_at(binary->address_of(offset).value_or(UINT64_MAX)))
          sampled.sources[frame.file].add(sampled.runners);
      }
    }
    for (const auto& [path, runners] : sampled.sources) {
      if (!path.empty()) sources_[path].push_back(authors_of_source(path, module, runners, binary));
    }
  }

  Result<> add(BundledKind kind, const std::string& member, const FoundFile& file) {
    if (members_.insert(member).second)
      bundle_.files.push_back({kind, member, file.place, WICK_TRY(writer_.add(member, file.fd.get()))});
    return {};
  }

  FileSearch& search_;
  Worker worker_{options_for_binaries()};
  ArchiveWriter writer_;
  WallTime profiled_;
  ModuleTable modules_;
  std::map<uint32_t, SampledModule> sampled_;  // By module.
  std::map<std::string, std::vector<PathAuthors>> sources_;
  std::set<std::string> members_;
  Bundle bundle_;
};

}  // namespace

Result<Bundle> make_bundle(const Profile& profile, FileSearch& search, bool with_sources) {
  Bundler bundler(profile, search);
  WICK_CHECK(bundler.add_binaries(with_sources));
  WICK_CHECK(bundler.add_sources());
  return std::move(bundler).finish();
}

}  // namespace wick
