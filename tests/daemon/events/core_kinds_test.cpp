#include "daemon/events/core_kinds.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "daemon/events/catalog.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

class CoreKinds : public testing::Test {
 protected:
  void add_pmu(const std::string& name, int type, const std::string& file, const std::string& cpus) const {
    const std::string folder = "sys/bus/event_source/devices/" + name;
    std::filesystem::create_directories(root_ / folder);
    root_.write(folder + "/type", std::to_string(type) + "\n");
    root_.write(folder + "/" + file, cpus + "\n");
  }

  void make_hybrid() const {
    add_pmu("cpu_core", PERF_TYPE_RAW, "cpus", "0-15");
    add_pmu("cpu_atom", 10, "cpus", "16-23");
    add_pmu("uncore_imc_0", 21, "cpumask", "0");
  }

  [[nodiscard]] std::pair<uint32_t, uint64_t> opened_on(uint32_t cpu, const Event& event) const {
    const perf_event_attr attributes = attributes_on(event, cpu, read_core_kinds(root_.path()));
    return {attributes.type, attributes.config};
  }

 private:
  TempDir root_;
};

using testing::Pair;

TEST_F(CoreKinds, ARawCodeGoesToThePmuOfEachCore) {
  make_hybrid();
  EXPECT_THAT(opened_on(15, find_counter("r01c2").value()), Pair(PERF_TYPE_RAW, 0x1c2));
  EXPECT_THAT(opened_on(16, find_sampling_event("r01c2:u:100003").value()), Pair(10, 0x1c2));
  EXPECT_THAT(opened_on(16, find_counter("instructions").value()),
              Pair(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS));
}

TEST_F(CoreKinds, AModelsOwnEventCountsOnlyOnItsKindOfCore) {
  make_hybrid();
  const Event of_big{.attributes = event_attributes(PERF_TYPE_RAW, 0x2c2)};
  const Event of_small{.attributes = event_attributes(10, 0x1c2)};
  const auto nothing = Pair(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  EXPECT_THAT(opened_on(0, of_big), Pair(PERF_TYPE_RAW, 0x2c2));
  EXPECT_THAT(opened_on(23, of_big), nothing);
  EXPECT_THAT(opened_on(0, of_small), nothing);
  EXPECT_THAT(opened_on(23, of_small), Pair(10, 0x1c2));
}

TEST_F(CoreKinds, NothingChangesWhereAllCoresAreAlike) {
  add_pmu("armv8_pmuv3_0", 8, "cpus", "0-63");
  EXPECT_THAT(opened_on(5, find_counter("r11").value()), Pair(PERF_TYPE_RAW, 0x11));
}

}  // namespace
}  // namespace wick::test
