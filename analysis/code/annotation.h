// A function's source and code, with the samples on them and what the code analysis found.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/advice.h"
#include "analysis/code/code_samples.h"
#include "analysis/code/cpu_model.h"

namespace wick {

struct InstructionNotes {
  bool is_own = true;  // Not so the code of a function that this one is inlined into.
  // The innermost inlined call first. For the function's own code, the last is its line there.
  std::vector<SourceFrame> frames;
  std::string callee;
  CodeWeight weight;
  // Where its samples are: an offset in the module's file, and whether as a leaf.
  std::vector<std::pair<uint64_t, bool>> sampled_at;
};

// A whole function of the binary. Its parts refer to one another by index.
struct CodeListing {
  CpuModel cpu;
  FlowGraph graph;
  LoopNest nest;
  CodeEstimates estimates;
  std::vector<Advice> advice;
  std::vector<InstructionNotes> notes;
  std::vector<CodeWeight> block_weights;
  std::vector<CodeWeight> loop_weights;
  uint32_t cold_start = 0;  // From this instruction on, the code lies apart from the entry.

  [[nodiscard]] uint64_t address_of_block(uint32_t block) const {
    return graph.code[graph.blocks[block].first].address;
  }
  // The first of the function's own instructions in the loop, from its header on.
  [[nodiscard]] std::optional<uint32_t> first_own_in(uint32_t loop) const;
};

// One version of a source file.
struct SourceText {
  struct Build {
    std::string module;
    std::string build_id;
    uint32_t script_line = 0;  // In a script, where the function starts.
  };

  std::string found_at;  // Empty without the text.
  std::string why_not;   // Then "missing", "withheld" or "changed".
  bool is_private = false;
  std::vector<std::string> lines;  // As in the file, without their ends.
  size_t version = 0;              // Among those of its path.
  std::vector<Build> builds;       // That were made of it.

  // From 1. Empty past the end.
  [[nodiscard]] std::string_view line(uint32_t number) const {
    return number - 1 < lines.size() ? std::string_view(lines[number - 1]) : std::string_view();
  }
};

// One place where the function's code is: it may be in several modules, cloned, or inlined into others.
struct FunctionCopy {
  uint32_t module_id = 0;  // Among the samples' modules.
  CodeModule module;
  std::string found_at;
  std::string symbol;
  std::string inlined_into;  // Empty for a copy that stands alone.
  CodeWeight weight;
  std::map<uint64_t, CodeWeight> offsets;  // The sampled ones, in the module's file.
  std::optional<CodeListing> listing;      // Not if it is missing, or beyond the limit on copies.
  std::optional<Error> why_missing;
  // Of the listing's own lines, and of inlined calls that have samples.
  std::map<std::string, std::shared_ptr<const SourceText>> texts;
};

// The function's lines in one version of a file. Its time in inlined calls counts as `self` of the lines that
// make them.
struct AnnotatedSource {
  std::string file;
  std::shared_ptr<const SourceText> text;
  CodeWeight weight;
  std::map<uint32_t, CodeWeight> lines;  // With those in between and around, if the file was found.
};

struct Annotation {
  std::string function;
  CodeWeight weight;
  int64_t inlined = 0;               // The part of `weight.self` that is in calls inlined into the function.
  std::vector<FunctionCopy> copies;  // The heaviest first.
  std::vector<AnnotatedSource> sources;  // Likewise.
  std::vector<Error> warnings;
};

struct AnnotationOptions {
  std::string cpu;  // As for choose_model().
  AssemblySyntax syntax = AssemblySyntax::kAtt;
  size_t listings = 0;  // For how many copies; 0 is all.
};

class FileSearch;

// What is missing is a warning, and leaves whatever the profile itself can tell.
Result<Annotation> annotate(CodeSamples samples, FileSearch& search, const AnnotationOptions& options);

}  // namespace wick
