// The toy's frames. Its exported variable `toy_top` points at the innermost one.
#pragma once

#include <linux/types.h>

struct toy_frame {
  __u64 caller;
  __u64 name;  // Its address identifies the function.
  __u64 line;
  __u64 anchor;  // In the outermost frame of a call of toy_eval(), a variable of that call.
};
