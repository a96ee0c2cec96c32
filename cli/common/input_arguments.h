// The options of every command that analyses profiles.
#pragma once

#include <string>
#include <vector>

#include "analysis/query/reader.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"

namespace wick {

struct InputArguments {
  QueryArguments query;
  Input input{.warn = print_error};  // Its paths are typed, and parse() fills in the rest.
  std::string color = "auto";
  bool json = false;
  bool opens_folded = false;  // Unless it is asked for JSON.

  // A command's own options, followed by the filters, --json, --color and the profiles.
  std::vector<Option> after(std::vector<Option> own);

  Result<> parse(const Daemons& daemons);
  [[nodiscard]] Result<> check_output(const std::string& output, OutputKind kind) const;
  [[nodiscard]] bool has_color() const;
};

// Of a command that shows the heaviest rows.
struct RowArguments : InputArguments {
  int rows = 20;

  Option rows_option() {
    return {"-n,--rows", &rows, "N", "How many rows; 0 shows all", std::to_string(rows)};
  }
  [[nodiscard]] Result<> check_rows() const;
  Result<> parse(const Daemons& daemons);
};

Result<> check_one_source(const Daemons& daemons, const std::vector<std::string>& paths);
Option by_option(std::string& by);
Option output_option(std::string& output, std::string what = "file");
Option source_path_option(std::vector<std::string>& folders);

}  // namespace wick
