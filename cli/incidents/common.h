// What the commands about incidents share: the choice of stalls, and short times.
#pragma once

#include "analysis/reports/stalls.h"
#include "cli/common/columns.h"
#include "cli/common/input_arguments.h"

namespace wick {

struct StallArguments : InputArguments {
  std::string min;
  std::string kind;
  bool has_parked = false;
  bool shows_stacks = false;
  std::optional<uint32_t> rows;
  StallChoice choice;

  std::vector<Option> options(std::string rows_help);
  Result<> parse(const Daemons& daemons, uint32_t usual_rows);
};

std::vector<Option> without(std::vector<Option> options, std::initializer_list<std::string_view> names);

// Times as --since takes them. The date and the zone are left out where they are those of the report's end.
class TimeCells {
 public:
  explicit TimeCells(const Summary& summary);

  [[nodiscard]] std::string of(WallTime time, int decimals) const;

 private:
  std::string end_;
};

// " db.c:41", or nothing.
std::string source_text(std::string_view file, int64_t line);
std::string stack_text(const StallStack& stack, const std::string& indent = "");

// Has the header say so if the text lacks a frame of this stack: its own, or any if it `shows_all`.
void note_folding(const StallStack& stack, bool shows_all, ReportHeader& header);

std::string stalls_header(const ReportHeader& header, const StallTable& table);
Error explain_none(const StallTable& table, const StallArguments& given);

}  // namespace wick
