// A thread that nobody joins. Its job must own all that it uses.
#pragma once

#include <system_error>
#include <thread>
#include <utility>

namespace wick {

// False if the host has no thread to give. The job is then destroyed without having run.
template <typename Job>
bool run_detached(Job job) {
  try {
    std::thread(std::move(job)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace wick
