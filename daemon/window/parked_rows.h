// Gives a window's rows the label `parked`, from what this and earlier windows show. Runs on the window's
// thread.
//
// The open window has no such labels, since a later wait can change a verdict. Only a window that has been
// stored is learnt from, so no query changes what is stored.
#pragma once

#include <functional>

#include "runtimes/parked/wait_history.h"

namespace wick {

class ParkedRows {
 public:
  void label(Profile& profile) const;

  // Calls `store` while `window` has the labels, and takes them off again. Returns what `store` does: whether
  // the window has ended.
  bool label_to_store(Profile& window, const std::function<bool()>& store);

 private:
  WaitHistory history_;
};

}  // namespace wick
