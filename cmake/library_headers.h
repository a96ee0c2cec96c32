// The library headers that most sources include. Parsing them is much of the time that a source takes to
// compile or to lint, so they are precompiled.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <tl/expected.hpp>
#include <variant>
#include <vector>
