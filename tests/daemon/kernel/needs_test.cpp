#include "daemon/kernel/needs.h"

#include <gmock/gmock.h>

#include "tests/daemon/kernel/made_up_types.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

Error error_of(const Result<>& outcome) { return outcome ? Error{"accepted"} : outcome.error(); }

TEST(KernelNeeds, AKernelWithEveryFeatureIsAccepted) {
  EXPECT_EQ(error_of(check_needs(made_up_types())).message, "accepted");
  EXPECT_THAT(find_missing_options(made_up_types()), IsEmpty());
}

TEST(KernelNeeds, EverythingThatIsMissingIsNamedAtOnce) {
  const Error error = error_of(check_needs(made_up_types({"mm_mt", "task", "loop", "PERF_EVENT"})));
  EXPECT_EQ(
      error.message,
      "this kernel lacks the maple tree of mappings, BPF iterators over one thread, bpf_loop, BPF links "
      "to perf events");
  EXPECT_EQ(error.fix, kBootNewerKernel);
}

TEST(KernelNeeds, AMissingBuildOptionIsNotBlamedOnTheVersion) {
  const Error error = error_of(check_needs(made_up_types({"sched_switch", "cgroups"})));
  EXPECT_EQ(error.message, "this kernel lacks CONFIG_BPF_EVENTS, CONFIG_CGROUPS");
  EXPECT_EQ(error.fix, "boot a kernel built with CONFIG_BPF_EVENTS=y and CONFIG_CGROUPS=y");
}

TEST(KernelNeeds, TheArgumentsOfTheSwitchMustBeInTheirPlaces) {
  for (const char* arguments : {"npp", "nnpp"})
    EXPECT_THAT(error_of(check_needs(made_up_types({}, arguments))).message, HasSubstr("sched_switch"));
  EXPECT_TRUE(check_needs(made_up_types({}, "nppnp")));
}

TEST(KernelNeeds, AnOptionalFeatureIsNamedAndStopsNothing) {
  const BtfTypes kernel = made_up_types({"utask", "rq"});
  EXPECT_TRUE(check_needs(kernel));
  EXPECT_THAT(find_missing_options(kernel),
              ElementsAre(Field(&MissingOption::fix, HasSubstr("CONFIG_UPROBE_EVENTS")),
                          Field(&MissingOption::fix, HasSubstr("CONFIG_FAIR_GROUP_SCHED"))));
}

TEST(BtfTypes, AFieldCountsInsideAnUnnamedMemberButNotInsideANamedOne) {
  EXPECT_TRUE(made_up_types().has_field("mm_struct", "mm_mt"));
  EXPECT_FALSE(made_up_types().has_field("mm_struct", "hidden"));
  EXPECT_FALSE(made_up_types().has_field("no_such_struct", "mm_mt"));
}

}  // namespace
}  // namespace wick::test
