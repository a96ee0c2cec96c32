// What the name of a function says about a wait beneath it. Safe on any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

// Of two frames in a stack, the later in this list decides.
enum class FrameSign : uint8_t {
  kNone,
  kStarts,  // It starts threads of any purpose.
  kHides,   // It stands for any function that an interpreter runs.
  kParks,   // It waits for an event, which may be work, or something that a request needs.
  kJoins,   // It waits for another thread to end, or to do its part.
  kSleeps,  // It sleeps, though the kernel sees a futex.
  kPolls,   // It waits for any of a lasting set of events, as an event loop does.
  kStream,  // It reads from a TCP connection.
  kIdle,    // It only ever waits for work.
  kBusy,    // Nothing beneath it waits for work: it takes a lock, sends data or runs a handler.
};

FrameSign sign_of_user_function(std::string_view name);
FrameSign sign_of_kernel_function(std::string_view name);

// Whether a file with this name runs a script only to answer a request.
bool is_script_server(std::string_view file_name);

// Whether a program with this file name does little but wait for other programs.
bool is_shell(std::string_view file_name);

}  // namespace wick
