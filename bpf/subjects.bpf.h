// What a wait is on.
#pragma once

#include "bpf/state.bpf.h"

static __always_inline void note_subject(struct scratch* s, struct task_struct* task) {
  (void)task;
  s->key.subject = 0;
}
