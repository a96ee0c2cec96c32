// Measures a process's resident memory, and keeps mapped files from swelling it.
#pragma once

#include <cstddef>

#include "base/result.h"

namespace wick {

struct Resident {
  size_t all = 0;
  size_t of_files = 0;
};

// From an open /proc/PID/statm. Zeros once the process has gone. Safe in a signal handler.
Resident read_resident(int statm);

// Unmaps the pages of this program's code and constants, most of which only its start has needed.
void release_program_pages();

// For the worker, before it enters the sandbox. Parsing a file touches up to all of it inside one call to
// libelf or libdw, so a timer on the process's CPU time unmaps such pages. They stay in the page cache.
// Large compressed sections are paged likewise.
Result<> watch_file_pages();
void set_file_page_limit(size_t bytes);

}  // namespace wick
