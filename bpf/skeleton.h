// The skeleton that bpftool generates from the programs, after the shared types that it uses.
#pragma once

// clang-format off
#include "bpf/shared.h"
#include "bpf/sampler.skel.h"
// clang-format on
