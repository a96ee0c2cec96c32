// `--mpi` under Debian's two launchers, `wick ranks`, and OpenMP.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/recording.h"

namespace wick::test {
namespace {

using nlohmann::json;

json wick_json(const Words& words) {
  return json::parse(run(Words{wick_program()} + words + Words{"--json"}).out);
}

void expect_known_job(const Words& command) {
  const TempDir folder;
  Recording recording;
  recording.outcome =
      run(Words{wick_program(), "record", "--mpi", "-o", folder / "job.pb.gz", "--"} + command);
  ASSERT_EQ(recording.outcome.status, 0) << recording.outcome.err;
  recording.add_file(folder / "job.pb.gz");
  std::map<std::string, std::pair<int64_t, int64_t>> seen;
  for (const NamedSample& sample : recording.samples) {
    if (sample.values.at("mpi_calls") == 0) continue;
    EXPECT_TRUE(sample.has("main")) << sample.chain();
    auto& [calls, bytes] = seen[sample.label("mpi_call") + " " + sample.label("rank")];
    calls += sample.values.at("mpi_calls");
    bytes += sample.values.at("mpi_bytes");
  }
  decltype(seen) known{{"MPI_Send 0", {101, 800'000}}, {"MPI_Recv 1", {100, 800'000}}};
  for (const std::string rank : {" 0", " 1"}) {
    for (const char* call : {"MPI_Init", "MPI_Barrier", "MPI_Finalize"}) known[call + rank] = {1, 0};
    known["MPI_Sendrecv" + rank] = {1, 24};
    known["MPI_Allreduce" + rank] = {7, 840};
    known["MPI_Allgather" + rank] = {1, 20};
    known["MPI_Bcast" + rank] = {1, 232};
  }
  EXPECT_EQ(seen, known);
  const double waited = recording.total(
      "mpi_time", [](const NamedSample& s) { return s.has("fall_behind") && s.label("rank") == "0"; });
  EXPECT_NEAR(measured("the barrier's wait", waited / recording.reported("barrier")), 1, 0.1);

  // As if each rank had been recorded on a node of its own.
  for (const std::string rank : {"0", "1"})
    run({wick_program(), "export", "--label", "rank=" + rank, "-o", folder / (rank + ".pb.gz"),
         folder / "job.pb.gz"});
  const json view = wick_json({"ranks", folder / "1.pb.gz", folder / "0.pb.gz"});
  EXPECT_EQ(view["ranks"], wick_json({"ranks", folder / "job.pb.gz"})["ranks"]);
  // A rank starts in the dynamic linker, and spins there for as long as its probes take.
  const json started = wick_json({"ranks", "--ignore", "/ld-linux", folder / "1.pb.gz", folder / "0.pb.gz"});
  EXPECT_NEAR(started["ranks"][1]["work"].get<double>() - started["ranks"][0]["work"].get<double>(), 4e8, 8e7)
      << started;
  EXPECT_GT(started["imbalance"], 1.5);
  const auto barrier =
      std::ranges::find(view["calls"], "MPI_Barrier", [](const json& call) { return call["name"]; });
  EXPECT_EQ((*barrier)["least_rank"], "1");
  EXPECT_THAT(run({wick_program(), "ranks", folder / "job.pb.gz"}).out,
              testing::ContainsRegex(" 1 +[0-9.]+ +0 +2 +0 +MPI_Barrier"));
}

TEST(Mpi, CountsAJobOfOpenMpiExactly) {
  WICK_NEEDS_ROOT();
  expect_known_job({"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
                    "-n", "2", workload("ranks_ompi-c")});
}

TEST(Mpi, CountsAJobOfMpichExactly) {
  WICK_NEEDS_ROOT();
  expect_known_job({"mpirun.mpich", "-n", "2", workload("ranks_mpich")});
}

TEST(OpenMp, ARegionCountsOnceUnderItsFunction) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  run({wick_program(), "record", "-o", folder / "out.pb.gz", workload("openmp")});
  const json top = wick_json({"top", "-n", "0", folder / "out.pb.gz"});
  EXPECT_THAT(top.dump(), testing::Not(testing::HasSubstr("_omp_fn")));
  const auto solve = std::ranges::find(top["rows"], "solve", [](const json& row) { return row["name"]; });
  EXPECT_NEAR((*solve)["total"], 4e8, 4e7);
}

}  // namespace
}  // namespace wick::test
