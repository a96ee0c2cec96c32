// The handles of the programs and maps, as bpftool generates them, after the shared types that it uses.
#pragma once

// clang-format off
#include "bpf/trace/shared.h"
#include "bpf/sampler.handles.h"
// clang-format on
