#include "daemon/window/parked_rows.h"

#include <algorithm>

#include "runtimes/parked/parked_label.h"

namespace wick {

void ParkedRows::label(Profile& profile) const {
  label_parked(profile, WaitHistory(history_).judge(profile));
}

// A copy of a full window would not fit in the memory budget.
bool ParkedRows::label_to_store(Profile& window, const std::function<bool()>& store) {
  const size_t strings = window.strings.size();
  const size_t label_sets = window.label_sets.size();
  std::vector<LabelSetId> labels(window.samples.size());
  std::ranges::transform(window.samples, labels.begin(), &Sample::labels);

  WaitHistory learnt = history_;
  label_parked(window, learnt.judge(window));
  const bool is_stored = store();
  if (is_stored) history_ = std::move(learnt);

  for (size_t i = 0; i < labels.size(); ++i) window.samples[i].labels = labels[i];
  window.label_sets.resize(label_sets);
  window.strings.resize(strings);
  return is_stored;
}

}  // namespace wick
