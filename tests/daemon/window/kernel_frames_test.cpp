#include "daemon/window/kernel_frames.h"

#include <gtest/gtest.h>

#include <vector>

namespace wick {
namespace {

using Names = std::vector<std::string_view>;

std::string interrupt_name(const Names& names) {
  return interrupt_in(names).value_or(Interrupt{"none"}).name;
}

TEST(WaitReason, APageFaultHidesTheDiskAndTheDiskHidesItsLocks) {
  EXPECT_EQ(wait_reason(Names{"io_schedule", "filemap_fault", "handle_mm_fault"}, true), "page_fault");
  EXPECT_EQ(wait_reason(Names{"__mutex_lock", "ext4_sync_file", "__x64_sys_fsync"}, false), "disk");
  EXPECT_EQ(wait_reason(Names{"__mutex_lock", "ext4_file_write_iter"}, false), "lock");
}

TEST(WaitReason, WithoutNamesOnlyTheKernelsMarkTells) {
  EXPECT_EQ(wait_reason(Names{"", ""}, true), "disk");
  EXPECT_EQ(wait_reason(Names{"", ""}, false), "other");
}

TEST(Interrupts, AreNamedByTheirHandlerAndEndAtTheirEntry) {
  const Names names = {"try_to_wake_up", "nvme_irq", "__handle_irq_event_percpu", "asm_common_interrupt",
                       "default_idle"};
  EXPECT_EQ(interrupt_name(names), "irq:nvme_irq");
  EXPECT_EQ(interrupt_in(names).value_or(Interrupt{}).frames, 4U);
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "net_rx_action", "handle_softirqs", "asm_common_interrupt"}),
            "irq:net_rx");
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "handle_softirqs", "asm_sysvec_call_function"}),
            "irq:call_function");
}

TEST(Interrupts, AreFoundOnArm64) {
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "hrtimer_wakeup", "arch_timer_handler_virt",
                            "handle_percpu_devid_irq", "el1h_64_irq_handler", "el1h_64_irq"}),
            "irq:timer");
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "ipi_handler", "handle_percpu_devid_irq", "el0t_64_irq"}),
            "irq:ipi_handler");
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "do_exit", "do_notify_resume", "el0t_64_irq"}), "none");
}

TEST(Interrupts, DoNotIncludeWhatAThreadDoesItself) {
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "net_rx_action", "handle_softirqs", "tcp_sendmsg"}), "none");
  EXPECT_EQ(interrupt_name({"try_to_wake_up", "do_exit", "irqentry_exit", "asm_sysvec_reschedule_ipi"}),
            "none");
}

}  // namespace
}  // namespace wick
