// The file or the peer that a wait was on, as text.
#pragma once

#include "bpf/subjects/shared.h"
#include "daemon/stacks/drain.h"

namespace wick {

// A path that was too long starts with "...", and a client's port is there only if the record has it.
WaitSubject subject_in(const wick_subject_record& record);

}  // namespace wick
