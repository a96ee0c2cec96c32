// How a process's limit on open files is divided, so that neither the programs on the host nor the socket's
// clients can take the descriptors that sampling, storing and answering need.
#pragma once

#include <cstddef>

namespace wick {

// By the limit as it is now.
struct DescriptorShares {
  size_t limit = 0;
  size_t clients = 0;   // A quarter.
  size_t programs = 0;  // For sampled files and processes: what the clients and Wick's own needs leave.
};

DescriptorShares descriptor_shares();

}  // namespace wick
