#include "runtimes/code.h"

#include "runtimes/runtime.h"

namespace wick {

std::vector<SourceFrame> Code::name(uint64_t frame) const {
  const Runtime* const runtime = runtime_of_kind(wick_kind_of_frame(id));
  if (runtime == nullptr) return {};
  return runtime->name(description_, more_ ? more_->await() : Bytes(), frame & WICK_LAST_POSITION);
}

}  // namespace wick
