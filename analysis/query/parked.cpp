#include "analysis/query/parked.h"

#include "runtimes/parked/parked_label.h"
#include "runtimes/parked/wait_history.h"

namespace wick {

bool ParkedWaits::is_parked(const Sample& sample) {
  if (const std::optional<bool> label = parked_label(profile_, sample.labels)) return *label;
  if (!parked_) {
    parked_.emplace();
    const std::vector<bool> rows = WaitHistory().judge(profile_);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i]) parked_->emplace(profile_.samples[i].stack, profile_.samples[i].labels);
    }
  }
  return parked_->contains({sample.stack, sample.labels});
}

}  // namespace wick
