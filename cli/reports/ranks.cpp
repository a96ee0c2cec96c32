// `wick ranks`: the imbalance between the ranks of an MPI job.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/reports/report_json.h"
#include "base/text.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct RanksArguments : InputArguments {
  Result<> parse(const Daemons& daemons) {
    if (!query.metric.empty()) return fail("ranks takes no --metric", "use `wick top --by rank` for that");
    return InputArguments::parse(daemons);
  }
};

std::string tables_text(const Ranks& ranks, bool color) {
  const auto cell = [](int64_t time) { return amount_cell(time, kColumns.mpi_time.unit); };
  Columns by_rank({"WORK(ms)", "MPI(ms)", "MPI%", "CALLS", "BYTES"}, "RANK");
  for (const auto& [rank, work, mpi] : ranks.rows()) {
    by_rank.add({cell(work), cell(mpi.time), percent_cell(mpi.time, saturating_add(work, mpi.time)),
                 std::to_string(mpi.calls), std::to_string(mpi.bytes)},
                rank);
  }
  Columns by_call({"MPI(ms)", "LEAST(ms)", "ON", "MOST(ms)", "ON", "CALLS", "BYTES"}, "CALL");
  for (const CallSpread& spread : ranks.calls()) {
    by_call.add(
        {cell(spread.all.time), cell(spread.least), printable(spread.least_rank), cell(spread.most),
         printable(spread.most_rank), std::to_string(spread.all.calls), std::to_string(spread.all.bytes)},
        spread.call);
  }
  return fmt::format("# the busiest rank works {:.2f} times as long as the mean\n", ranks.imbalance()) +
         by_rank.text(color) + by_call.text(color);
}

Result<> run_ranks(const RanksArguments& given) {
  Ranks ranks;
  const Omissions omissions = WICK_TRY(read_into(given.input, ranks));
  if (ranks.rows().empty())
    return fail("no sample has a rank", "record with `wick record --mpi -- mpirun ...`");
  const Column metric = kColumns.mpi_time.column();
  const ReportHeader header{metric.name, metric.unit, ranks.summary(), omissions};
  if (given.json) return print_json(ranks_json(ranks, header));
  return print(header_text(header) + tables_text(ranks, given.has_color()));
}

}  // namespace

Command ranks_command() {
  const auto given = std::make_shared<RanksArguments>();
  return {.name = "ranks",
          .description = "Show the imbalance between the ranks of an MPI job",
          .options = given->after({}),
          .prepare = parse_then(given, run_ranks),
          .examples = {{"Which ranks of a job recorded with --mpi wait", "wick ranks wick.pb.gz"}}};
}

}  // namespace wick
