#include "cli/reports/ranks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/reports/ranks.h"
#include "base/text.h"
#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"
#include "profile/saturate.h"

namespace wick {
namespace {

constexpr const char* kTimeUnit = "nanoseconds";

std::string tables_text(const Ranks& ranks, bool color) {
  const auto cell = [](int64_t time) { return amount_cell(time, kTimeUnit); };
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

nlohmann::json with_sums(nlohmann::json fields, const MpiSums& sums) {
  fields.update({{"mpi_time", sums.time}, {"mpi_calls", sums.calls}, {"mpi_bytes", sums.bytes}});
  return fields;
}

}  // namespace

Result<> run_ranks(const RanksOptions& options) {
  Ranks ranks;
  const Omissions omissions =
      WICK_TRY(read_input(options.input, [&ranks](const Profile& profile) { return ranks.add(profile); }));
  if (ranks.rows().empty())
    return fail("no sample has a rank", "record with `wick record --mpi -- mpirun ...`");
  const ReportHeader header{"mpi_time", kTimeUnit, ranks.summary(), omissions};
  if (!options.style.json) return print(header_text(header) + tables_text(ranks, options.style.color));
  nlohmann::json fields = header_json(header);
  fields["imbalance"] = ranks.imbalance();
  fields["calls"] = nlohmann::json::array();
  for (const RankRow& row : ranks.rows())
    fields["ranks"].push_back(with_sums({{"rank", row.rank}, {"work", row.work}}, row.mpi));
  for (const CallSpread& spread : ranks.calls()) {
    fields["calls"].push_back(with_sums({{"name", spread.call},
                                         {"least", spread.least},
                                         {"least_rank", spread.least_rank},
                                         {"most", spread.most},
                                         {"most_rank", spread.most_rank}},
                                        spread.all));
  }
  return print_json(fields);
}

}  // namespace wick
