#include "analysis/code/annotation.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "analysis/code/listing.h"
#include "analysis/code/source_lines.h"
#include "base/text.h"

namespace wick {
namespace {

struct Decoder {
  std::unique_ptr<Disassembler> disassembler;
  CpuModel cpu;
};

struct OpenModule {
  std::unique_ptr<Binary> binary;
  const Decoder* decoder = nullptr;
  std::optional<FunctionCode> code;
  std::optional<Error> why_no_code;
};

// The sites of one copy.
struct Group {
  OpenModule* module = nullptr;
  std::optional<FunctionExtent> extent;
  std::vector<uint32_t> sites;
  FunctionCopy copy;
};

class Annotator {
 public:
  Annotator(CodeSamples samples, FileSearch& search, const AnnotationOptions& options)
      : samples_(std::move(samples)), search_(search), options_(options) {}

  Result<Annotation> run() && {
    std::map<uint32_t, std::vector<uint32_t>> by_module;
    for (uint32_t id = 0; id < samples_.sites.size(); ++id)
      by_module[samples_.sites[id].module].push_back(id);
    for (const auto& [module, sites] : by_module) WICK_CHECK(add_groups(module, sites));
    if (groups_.empty()) {
      for (const OpenModule& module : modules_) {
        if (module.why_no_code) return Failure(*module.why_no_code);
      }
      return fail(fmt::format("no selected sample is in the function at {}", printable(samples_.function)),
                  "`wick top --by instruction --sort total` lists the sampled addresses");
    }
    std::ranges::stable_sort(groups_, std::greater(),
                             [](const Group& group) { return group.copy.weight.total; });

    annotation_.function = samples_.function;
    std::vector<uint32_t> sites;
    for (Group& group : groups_) {
      if (group.extent && (options_.listings == 0 || annotation_.copies.size() < options_.listings))
        add_listing(group);
      if (group.copy.why_missing) warn(*group.copy.why_missing);
      sites.insert(sites.end(), group.sites.begin(), group.sites.end());
      annotation_.copies.push_back(std::move(group.copy));
    }
    annotation_.weight = samples_.weigh(sites);
    for (const Error& warning : add_source_lines(samples_, sites, binaries_, search_, annotation_))
      warn(warning);
    std::erase_if(sites, [this](uint32_t id) { return samples_.sites[id].frames.size() < 2; });
    annotation_.inlined = samples_.weigh(sites).self;
    for (const Error& problem : search_.take_problems()) warn(problem);
    return std::move(annotation_);
  }

 private:
  void warn(const Error& warning) {
    if (std::ranges::count(annotation_.warnings, warning.message, &Error::message) == 0)
      annotation_.warnings.push_back(warning);
  }

  // Fails only on a wrong option.
  Result<> open(const CodeModule& module, const Runners& runners, OpenModule& opened) {
    const auto give_up = [&](Error why) {
      opened.why_no_code = std::move(why);
      return Result<>();
    };
    Result<std::unique_ptr<Binary>> binary = Binary::find(search_, worker_, module, runners);
    if (!binary) return give_up(binary.error());
    opened.binary = std::move(*binary);
    const std::string place = printable(opened.binary->file().place);
    if (module.build_id.empty())
      warn({fmt::format("the profile has no build id to prove that {} is the binary that ran", place)});

    const std::optional<InstructionSet> set = opened.binary->instruction_set();
    if (!set) return give_up({place + " is neither x86-64 nor arm64, and cannot be decoded"});
    if (!decoders_.contains(*set)) {
      Result<std::unique_ptr<Disassembler>> disassembler = load_disassembler(*set, options_.syntax);
      if (!disassembler) return give_up(disassembler.error());
      const CpuModel cpu = WICK_TRY(choose_model(**disassembler, *set, options_.cpu, samples_.cpu_model));
      decoders_[*set] = {std::move(*disassembler), cpu};
    }
    opened.decoder = &decoders_[*set];
    opened.code.emplace(*opened.binary, *opened.decoder->disassembler);
    return {};
  }

  // By offset, for the sites and for the address that was asked for.
  std::map<uint64_t, std::optional<FunctionExtent>> find_extents(OpenModule& module,
                                                                 const std::vector<uint32_t>& sites) {
    std::map<uint64_t, std::optional<FunctionExtent>> by_offset;
    if (!module.code) return by_offset;
    if (samples_.offset) by_offset[*samples_.offset];
    for (const uint32_t id : sites) by_offset[samples_.sites[id].offset];
    std::vector<uint64_t> addresses;
    addresses.reserve(by_offset.size());
    for (const auto& [offset, extent] : by_offset)
      addresses.push_back(module.binary->address_of(offset).value_or(UINT64_MAX));
    auto next = by_offset.begin();
    for (std::optional<FunctionExtent>& extent : module.code->extents_at(addresses))
      (next++)->second = std::move(extent);
    return by_offset;
  }

  Result<> add_groups(uint32_t module_id, const std::vector<uint32_t>& sites) {
    const CodeModule& module = samples_.modules[module_id];
    Runners runners;
    for (const uint32_t id : sites) runners.add(samples_.sites[id].runners);
    OpenModule& opened = modules_.emplace_back();
    WICK_CHECK(open(module, runners, opened));
    if (opened.binary) binaries_[module_id] = opened.binary.get();
    std::map<uint64_t, std::optional<FunctionExtent>> extents = find_extents(opened, sites);
    const std::optional<FunctionExtent> wanted = samples_.offset ? extents[*samples_.offset] : std::nullopt;

    // Without code, the name of the outermost function tells the copies apart.
    std::map<std::pair<uint64_t, std::string>, Group> groups;
    for (const uint32_t id : sites) {
      CodeSite& site = samples_.sites[id];
      std::optional<FunctionExtent> extent = extents[site.offset];
      if (samples_.offset && site.offset != *samples_.offset &&
          !(wanted && extent && wanted->entry() == extent->entry()))
        continue;
      if (opened.binary) add_late_lines(*opened.binary, site);
      const std::string host = site.frames.empty() ? "" : site.frames.back().function;
      Group& group =
          groups[extent ? std::pair(extent->entry(), std::string()) : std::pair(uint64_t{0}, host)];
      group.extent = std::move(extent);
      group.sites.push_back(id);
      if (!samples_.offset) {
        if (host != samples_.function) group.copy.inlined_into = host;
        cut_to_function(site.frames, samples_.function);
      }
    }
    for (auto& [key, group] : groups) {
      group.module = &opened;
      group.copy.module_id = module_id;
      describe(module, group);
      groups_.push_back(std::move(group));
    }
    return {};
  }

  // Debug information may be at hand now that was not when the profile was taken.
  static void add_late_lines(Binary& binary, CodeSite& site) {
    const std::optional<uint64_t> address = binary.address_of(site.offset);
    if (!address) return;
    // For every site, so that the binary can tell which of the profile's sources it names.
    std::vector<SourceFrame> frames = binary.frames_at(*address);
    if (frames.empty() || (!site.frames.empty() && !site.frames.back().file.empty())) return;
    if (!site.frames.empty()) frames.back().function = site.frames.back().function;
    if (frames.size() >= site.frames.size()) site.frames = std::move(frames);
  }

  void describe(const CodeModule& module, Group& group) const {
    FunctionCopy& copy = group.copy;
    copy.module = module;
    copy.weight = samples_.weigh(group.sites);
    std::map<uint64_t, std::vector<uint32_t>> by_offset;
    for (const uint32_t id : group.sites) by_offset[samples_.sites[id].offset].push_back(id);
    for (const auto& [offset, sites] : by_offset) copy.offsets[offset] = samples_.weigh(sites);
    if (group.module->binary) copy.found_at = group.module->binary->file().place;
    if (group.extent) {
      copy.symbol = group.extent->symbol;
    } else {
      copy.why_missing = group.module->why_no_code.value_or(Error{
          fmt::format("nothing in {} says where the function starts and ends", printable(copy.found_at)),
          "build it with its symbol table, or give --source-path the directory of its debug file"});
    }
  }

  void add_listing(Group& group) {
    OpenModule& module = *group.module;
    Result<CodeListing> listing =
        make_listing({*module.binary, *module.code, *module.decoder->disassembler, *group.extent}, samples_,
                     group.sites, !group.copy.inlined_into.empty());
    if (listing) {
      listing->cpu = module.decoder->cpu;
      group.copy.listing = std::move(*listing);
    } else {
      group.copy.why_missing = listing.error();
    }
  }

  CodeSamples samples_;
  FileSearch& search_;
  const AnnotationOptions& options_;
  std::map<InstructionSet, Decoder> decoders_;
  Worker worker_{options_for_binaries()};
  std::deque<OpenModule> modules_;
  std::map<uint32_t, const Binary*> binaries_;  // Those that were found, by module.
  std::vector<Group> groups_;
  Annotation annotation_;
};

}  // namespace

Result<Annotation> annotate(CodeSamples samples, FileSearch& search, const AnnotationOptions& options) {
  return Annotator(std::move(samples), search, options).run();
}

}  // namespace wick
