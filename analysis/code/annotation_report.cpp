#include "analysis/code/annotation_report.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/code/profile_search.h"

namespace wick {
namespace {

using nlohmann::json;

double rounded(double cycles) { return std::round(cycles * 100) / 100; }

json weighed(const CodeWeight& weight, json fields) {
  fields.update({{"self", weight.self}, {"callees", weight.callees()}, {"total", weight.total}});
  return fields;
}

// The lists of all copies are joined, so a block's id is its index in the whole.
class ListingJson {
 public:
  ListingJson(const FunctionCopy& copy, json& fields)
      : texts_(copy.texts),
        listing_(*copy.listing),
        graph_(listing_.graph),
        copy_(fields["copies"].size()),
        first_block_(fields["blocks"].size()),
        fields_(fields) {}

  void add() {
    for (uint32_t i = 0; i < graph_.code.size(); ++i) {
      if (listing_.notes[i].is_own) append("instructions", instruction(i));
    }
    for (uint32_t id = 0; id < graph_.blocks.size(); ++id) append("blocks", block(id));
    for (uint32_t id = 0; id < listing_.nest.loops.size(); ++id) {
      if (listing_.first_own_in(id)) append("loops", loop(id));
    }
    for (const Advice& advice : listing_.advice) {
      append("advice", at_line(advice.instruction, {{"kind", name_of(advice.kind)},
                                                    {"address", graph_.code[advice.instruction].address},
                                                    {"loop", header_of(advice.loop)},
                                                    {"text", advice.text}}));
    }
  }

 private:
  void append(const char* list, json row) {
    row["copy"] = copy_;
    fields_[list].push_back(std::move(row));
  }

  [[nodiscard]] json addresses(const std::vector<uint32_t>& instructions) const {
    json list = json::array();
    for (const uint32_t i : instructions) list.push_back(graph_.code[i].address);
    return list;
  }

  [[nodiscard]] json ids(const std::vector<uint32_t>& blocks) const {
    json list = json::array();
    for (const uint32_t id : blocks) list.push_back(first_block_ + id);
    return list;
  }

  [[nodiscard]] json header_of(std::optional<uint32_t> id) const {
    return id ? json(listing_.address_of_block(listing_.nest.loops[*id].header)) : json();
  }

  [[nodiscard]] json at_line(uint32_t i, json row) const {
    const std::vector<SourceFrame>& frames = listing_.notes[i].frames;
    row["file"] = frames.empty() ? "" : frames.back().file;
    row["line"] = frames.empty() ? 0 : frames.back().line;
    const auto text = frames.empty() ? texts_.end() : texts_.find(frames.back().file);
    row["version"] = text != texts_.end() ? text->second->version : 0;
    return row;
  }

  [[nodiscard]] json instruction(uint32_t i) const {
    const MachineInstruction& code = graph_.code[i];
    const InstructionNotes& notes = listing_.notes[i];
    const SimulatedStep& step = listing_.estimates.steps[i];
    std::set<uint64_t> writers;
    for (const RegisterWriter& writer : graph_.writers[i])
      writers.insert(graph_.code[writer.instruction].address);
    json row{{"address", code.address},
             {"size", code.bytes.size()},
             {"text", code.text},
             {"block", first_block_ + graph_.block_of[i]},
             {"branch_target", code.target ? json(*code.target) : json()},
             {"is_branch_target",
              graph_.blocks[graph_.block_of[i]].is_target && graph_.blocks[graph_.block_of[i]].first == i},
             {"depends_on", writers},
             {"stall_cycles", rounded(step.stall_cycles)},
             {"latency", step.is_modelled ? json(step.latency) : json()},
             {"inlined", json::array()}};
    for (size_t depth = 0; depth + 1 < notes.frames.size(); ++depth) {
      const SourceFrame& frame = notes.frames[depth];
      row["inlined"].push_back({{"function", frame.function}, {"file", frame.file}, {"line", frame.line}});
    }
    if (!notes.callee.empty()) row["callee"] = notes.callee;
    if (graph_.jump_tables.contains(i)) row["jump_table"] = addresses(graph_.jump_tables.at(i));
    return weighed(notes.weight, at_line(i, std::move(row)));
  }

  [[nodiscard]] json block(uint32_t id) const {
    const BasicBlock& shape = graph_.blocks[id];
    return weighed(listing_.block_weights[id], {{"id", first_block_ + id},
                                                {"start", listing_.address_of_block(id)},
                                                {"end", graph_.code[shape.end - 1].end()},
                                                {"successors", ids(shape.successors)},
                                                {"loop", header_of(listing_.nest.loop_of[id])},
                                                {"padding", shape.is_padding},
                                                {"cold", shape.first >= listing_.cold_start}});
  }

  [[nodiscard]] json loop(uint32_t id) const {
    const CodeLoop& shape = listing_.nest.loops[id];
    json row{{"header", header_of(id)},           {"depth", shape.depth},
             {"parent", header_of(shape.parent)}, {"blocks", ids(shape.blocks)},
             {"cycles_per_iteration", nullptr},   {"bottleneck", nullptr}};
    if (const std::optional<LoopEstimate>& estimate = listing_.estimates.loops[id]) {
      row.update({{"cycles_per_iteration", rounded(estimate->cycles)},
                  {"bottleneck", name_of(estimate->bottleneck)},
                  {"path", ids(estimate->path)},
                  {"chain", addresses(estimate->chain)},
                  {"chain_cycles", rounded(estimate->chain_cycles)},
                  {"ports", estimate->busiest_ports},
                  {"port_cycles", rounded(estimate->port_cycles)},
                  {"dispatch_cycles", rounded(estimate->dispatch_cycles)},
                  {"calls", estimate->calls},
                  {"unmodelled", estimate->unmodelled}});
    }
    return weighed(listing_.loop_weights[id], at_line(*listing_.first_own_in(id), std::move(row)));
  }

  const std::map<std::string, std::shared_ptr<const SourceText>>& texts_;
  const CodeListing& listing_;
  const FlowGraph& graph_;
  size_t copy_;
  size_t first_block_;
  json& fields_;
};

json copy_json(const FunctionCopy& copy) {
  json row{{"module", copy.module.path}, {"build_id", copy.module.build_id},  {"found_at", copy.found_at},
           {"symbol", copy.symbol},      {"inlined_into", copy.inlined_into}, {"offsets", json::array()}};
  for (const auto& [offset, weight] : copy.offsets)
    row["offsets"].push_back(weighed(weight, {{"offset", offset}}));
  if (copy.why_missing) row["missing"] = copy.why_missing->message;
  if (copy.listing) {
    constexpr std::array kOrigins = {"mcpu", "recorded", "this_machine", "typical"};
    row.update({{"architecture", name_of(copy.listing->graph.set)},
                {"cpu", copy.listing->cpu.name},
                {"cpu_from", kOrigins.at(static_cast<size_t>(copy.listing->cpu.origin))}});
  }
  return weighed(copy.weight, std::move(row));
}

json source_json(const AnnotatedSource& source) {
  const SourceText& text = *source.text;
  json row{{"file", source.file},
           {"version", text.version},
           {"found_at", text.found_at},
           {"builds", json::array()}};
  if (text.found_at.empty()) row["why_not"] = text.why_not;
  for (const auto& [module, build_id, script_line] : text.builds)
    row["builds"].push_back({{"module", module}, {"build_id", build_id}, {"script_line", script_line}});
  return weighed(source.weight, std::move(row));
}

}  // namespace

Result<Report<Annotation>> read_annotation(const Input& input, const std::string& function,
                                           const std::vector<std::string>& source_paths,
                                           const AnnotationOptions& options) {
  FileSearch search = WICK_TRY(search_for(input.paths, source_paths));
  CodeSampler sampler(input.query.metric, function);
  const Omissions omissions = WICK_TRY(read_into(input, sampler));
  WICK_CHECK(sampler.check_metric());
  if (sampler.summary().records == 0) return Failure(explain_empty(input, sampler.summary().profiles));
  CodeSamples samples = WICK_TRY(std::move(sampler).finish().map_error(
      [&](const Error& error) { return mention_folding(error, omissions); }));
  ReportHeader header = header_of(samples, omissions);
  Annotation annotation = WICK_TRY(annotate(std::move(samples), search, options));
  return Report<Annotation>{std::move(header), std::move(annotation)};
}

void add_annotation(const Annotation& annotation, json& fields) {
  fields["function"] =
      weighed(annotation.weight, {{"name", annotation.function}, {"inlined", annotation.inlined}});
  for (const char* list :
       {"copies", "sources", "lines", "instructions", "blocks", "loops", "advice", "warnings"})
    fields[list] = json::array();
  for (const FunctionCopy& copy : annotation.copies) {
    if (copy.listing) ListingJson(copy, fields).add();
    fields["copies"].push_back(copy_json(copy));
  }
  for (const AnnotatedSource& source : annotation.sources) {
    const SourceText& text = *source.text;
    fields["sources"].push_back(source_json(source));
    for (const auto& [number, weight] : source.lines) {
      fields["lines"].push_back(
          weighed(weight, {{"file", source.file},
                           {"version", text.version},
                           {"line", number},
                           {"text", text.found_at.empty() ? json() : json(text.line(number))}}));
    }
  }
  for (const Error& warning : annotation.warnings) fields["warnings"].push_back(warning.message);
}

}  // namespace wick
