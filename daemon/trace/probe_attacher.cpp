#include "daemon/trace/probe_attacher.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/text.h"

namespace wick {
namespace {

// Launchers pass it in the environment. A program that was started without one is rank 0.
uint32_t rank_of(pid_t pid) {
  const std::string all =
      '\0' + read_file(fmt::format("/proc/{}/environ", pid), size_t{4} << 20).value_or("");
  for (const std::string name : {"OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="}) {
    const size_t at = all.find('\0' + name);
    if (uint32_t rank = 0; at != std::string::npos && absl::SimpleAtoi(&all[at + 1 + name.size()], &rank))
      return rank;
  }
  return 0;
}

}  // namespace

ProbeAttacher::~ProbeAttacher() {
  while (!attached_.empty()) remove(attached_.begin()->first);
}

void ProbeAttacher::remove(uint32_t attachment) {
  if (auto gone = attached_.extract(attachment)) remove_in_background(std::move(gone.mapped().links));
}

Result<> ProbeAttacher::attach(Attachment attachment, const MappedFile& file, const CodeFile& code,
                               Outcome& outcome) {
  auto known = plans_.find(file.key());
  if (known == plans_.end()) {
    const std::vector<FunctionSites> found = WICK_TRY(worker_.find_functions(code, traced_function_names()));
    known = plans_.emplace(file.key(), plan_probes(found, flags_)).first;
  }
  const ProbePlan& plan = known->second;
  WICK_CHECK(programs_->attach(code.located, plan, attachment, attached_[attachment.number].links));
  outcome.has_allocator |= plan.has_allocator;
  outcome.has_new_holds |= !plan.holds.empty();
  if ((flags_ & WICK_TRACE_HEAP) != 0) outcome.heap_roles.emplace_back(file.key(), plan.heap_role);
  if (plan.has_mpi && (flags_ & WICK_TRACE_MPI) != 0) outcome.rank = rank_of(attachment.pid);
  if (plan.without_returns.empty()) return {};
  return fail(
      fmt::format("cannot find the return instructions of {}", fmt::join(plan.without_returns, ", ")));
}

ProbeAttacher::Outcome ProbeAttacher::attach(Attachment attachment,
                                             const std::vector<std::shared_ptr<const MappedFile>>& files) {
  Outcome outcome;
  for (const std::shared_ptr<const MappedFile>& file : files) {
    if (!attached_[attachment.number].files.insert(without_time_of_change(file->key())).second) continue;
    const Result<> probed =
        file->read([&](const CodeFile& code) { return attach(attachment, *file, code, outcome); });
    if (!probed && probed.error().code != ESRCH && !file->failed_to_open())
      outcome.faults.push_back(fmt::format("probes are missing in {}: {}", printable(file->path()),
                                           printable(probed.error().text())));
  }
  return outcome;
}

}  // namespace wick
