// An annotation for a terminal: what is hot and what to do about it, then the source, then the code.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/code/annotation.h"
#include "analysis/reports/report.h"
#include "cli/common/columns.h"

namespace wick {

struct AnnotationStyle {
  bool all = false;
  bool color = false;
  int64_t whole = 0;  // What shares are of.

  static constexpr std::string_view kSharesHeading = " SELF% CALLS%";

  [[nodiscard]] std::string styled(const std::string& text, Style style) const;
  // As wide as the heading. A share of nothing is blank.
  [[nodiscard]] std::string shares(const CodeWeight& weight) const;

  // Which rows to show: all of a short list, or else those that have samples to speak of, with their
  // neighbours.
  [[nodiscard]] std::vector<bool> unfolded(const std::vector<CodeWeight>& rows) const;
  // Calls `add_row` for each row that is shown, and adds a line to `text` for each run of others.
  void add_rows(const std::vector<CodeWeight>& rows, const std::vector<bool>& shown, std::string_view noun,
                std::string& text, const std::function<void(size_t)>& add_row) const;
};

// Harmless, of a limited length, and with spaces for tabs.
std::string source_text(std::string_view line);

// "parse.c:41". Empty without a file.
std::string short_place(const std::string& file, uint32_t line);

// "an estimated 4.0 cycles an iteration, limited by a dependency chain"
std::string estimate_text(const CodeListing& listing, uint32_t loop);

// The code view of a copy that has a listing.
std::string code_text(const FunctionCopy& copy, const AnnotationStyle& style);

std::string annotation_text(const Annotation& annotation, const ReportHeader& header, AnnotationStyle style);

}  // namespace wick
