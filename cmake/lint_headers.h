// What scripts/lint precompiles. A header that a source does not use costs it next to nothing.
#pragma once

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <future>
#include <nlohmann/json.hpp>
#include <random>

#include "cmake/library_headers.h"
