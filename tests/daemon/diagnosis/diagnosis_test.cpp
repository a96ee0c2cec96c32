#include <gmock/gmock.h>
#include <linux/capability.h>

#include <filesystem>

#include "daemon/diagnosis/health.h"
#include "daemon/diagnosis/machine.h"
#include "daemon/diagnosis/rights.h"
#include "tests/support/environment.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> verdicts(const std::vector<HealthFinding>& findings) {
  std::vector<std::string> lines;
  for (const HealthFinding& finding : findings) {
    EXPECT_NE(finding.effect, "");
    EXPECT_NE(finding.fix, "");
    lines.push_back(name_of(finding.level) + (" " + finding.check));
  }
  return lines;
}

Rights root_without(std::initializer_list<int> capabilities) {
  Rights rights{.capabilities = UINT64_MAX, .is_root = true};
  for (const int capability : capabilities) rights.capabilities &= ~(uint64_t{1} << capability);
  return rights;
}

TEST(Diagnosis, RightsAreReadFromProcAndSys) {
  const test::TempDir root;
  for (const char* folder : {"proc/self", "proc/sys/kernel/yama", "sys/kernel/security"})
    std::filesystem::create_directories(root / folder);
  root.write("proc/self/status",
             "Name:\twickd\nUid:\t1000\t0\t0\t0\nCapPrm:\t000001ffffffffff\nCapEff:\t000000c000000004\n");
  root.write("proc/self/uid_map", "         0     100000      65536\n");
  root.write("proc/sys/kernel/version", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.140-1 (2025-05-22)\n");
  root.write("proc/sys/kernel/perf_event_paranoid", "-1\n");
  root.write("proc/sys/kernel/yama/ptrace_scope", "3\n");
  root.write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
  const Rights rights = read_rights(root.path());
  EXPECT_TRUE(rights.is_root && rights.in_user_namespace && rights.is_debian_kernel);
  EXPECT_TRUE(rights.has(CAP_BPF) && rights.has(CAP_PERFMON) && rights.has(CAP_DAC_READ_SEARCH));
  EXPECT_FALSE(rights.has(CAP_SYS_ADMIN));
  EXPECT_EQ(
      std::tuple(rights.perf_event_paranoid, rights.kptr_restrict, rights.ptrace_scope, rights.lockdown),
      std::tuple(-1, 0, 3, "integrity"));
}

TEST(Diagnosis, ACapabilityThatAnotherCoversIsNotMissed) {
  EXPECT_THAT(examine(root_without({CAP_BPF, CAP_PERFMON, CAP_CHECKPOINT_RESTORE, CAP_DAC_READ_SEARCH})),
              IsEmpty());
  EXPECT_THAT(examine(root_without({CAP_SYS_ADMIN})), IsEmpty());
  EXPECT_THAT(verdicts(examine(root_without({CAP_SYS_ADMIN, CAP_CHECKPOINT_RESTORE}))),
              ElementsAre("warning CAP_CHECKPOINT_RESTORE"));
  EXPECT_THAT(verdicts(examine(root_without({CAP_SYS_ADMIN, CAP_PERFMON, CAP_SYSLOG}))),
              ElementsAre("failure CAP_PERFMON"));
}

TEST(Diagnosis, OnlyDebiansParanoiaAsksForSysAdmin) {
  Rights rights = root_without({CAP_SYS_ADMIN});
  rights.perf_event_paranoid = 3;
  EXPECT_THAT(examine(rights), IsEmpty());
  rights.is_debian_kernel = true;
  EXPECT_THAT(verdicts(examine(rights)), ElementsAre("failure CAP_SYS_ADMIN"));
}

TEST(Diagnosis, LockdownAndAUserNamespaceStopEvenRoot) {
  Rights rights = root_without({});
  rights.lockdown = "integrity";
  EXPECT_THAT(examine(rights), IsEmpty());
  rights.lockdown = "confidentiality";
  EXPECT_THAT(verdicts(examine(rights)), ElementsAre("failure lockdown"));
  rights.in_user_namespace = true;
  EXPECT_THAT(verdicts(examine(rights)), ElementsAre("failure user namespace"));
}

TEST(Diagnosis, OnlyEnforcedDenialsOfWickAreReported) {
  const std::string selinux =
      R"(type=AVC msg=audit(1.2:3): avc:  denied  { prog_load } for  pid=7 comm="wickd" tclass=bpf permissive=)";
  const std::string apparmor =
      R"(<5>[ 9.1] audit: type=1400 apparmor="DENIED" operation="capable" profile="p" pid=7 comm=)";
  EXPECT_EQ(find_denials(selinux + "1\n" + apparmor + "\"wicked\"\n").level, Level::kOk);
  EXPECT_THAT(verdicts({find_denials(selinux + "0\n"), find_denials(apparmor + "\"wick-window\"")}),
              ElementsAre("warning SELinux", "warning AppArmor"));
  EXPECT_THAT(find_denials(selinux + "0\n").state, HasSubstr("{ prog_load }"));
}

TEST(Diagnosis, ADaemonThatRecordsOrKeepsNothingIsUnhealthy) {
  const Vitals well{.since_count = 61s, .rotation = 60s, .memory_budget = 256, .memory_limit = 512};
  EXPECT_THAT(examine(well), IsEmpty());
  const auto with = [&](auto member, const auto& value) {
    Vitals vitals = well;
    vitals.*member = value;
    return verdicts(examine(vitals));
  };
  EXPECT_THAT(with(&Vitals::is_paused, true), ElementsAre("failure recording"));
  EXPECT_THAT(with(&Vitals::targets_have_exited, true), ElementsAre("failure recording"));
  EXPECT_THAT(with(&Vitals::since_count, std::nullopt), ElementsAre("failure recording"));
  EXPECT_THAT(with(&Vitals::since_count, 2min), ElementsAre("failure recording"));
  EXPECT_THAT(with(&Vitals::since_progress, 1min), ElementsAre("failure window"));
  EXPECT_THAT(with(&Vitals::cpu_fault, Error{"refused", "fix it"}), ElementsAre("failure CPUs"));
  EXPECT_THAT(with(&Vitals::storage_fault, Error{"full", "fix it"}), ElementsAre("failure storage"));
  EXPECT_THAT(with(&Vitals::lacks_reserve, true), ElementsAre("failure disk space"));
  EXPECT_THAT(with(&Vitals::kept_files_fill_store, true), ElementsAre("failure kept ranges"));
  EXPECT_THAT(with(&Vitals::journal_fault, Error{"full", "fix it"}), ElementsAre("warning journal"));
  EXPECT_THAT(with(&Vitals::retention_fault, Error{"full", "fix it"}), ElementsAre("warning retention"));
  EXPECT_THAT(with(&Vitals::memory_budget, 300U), ElementsAre("warning memory limit"));
}

}  // namespace
}  // namespace wick
