// Readers for the kinds of value that keys have. Each turns a scalar's text into a value, or says what is
// wrong with it; the caller adds the line and the key.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "base/result.h"

namespace wick::config_value {

template <typename T>
using Reader = std::function<Result<T>(const std::string& text)>;

// Limits are inclusive.
Reader<int64_t> integer(int64_t min, int64_t max);
Reader<uint64_t> size(uint64_t min);
Reader<std::chrono::nanoseconds> duration(std::chrono::nanoseconds min, std::chrono::nanoseconds max);
Reader<std::chrono::seconds> whole_seconds(std::chrono::seconds min, std::chrono::seconds max);

Result<bool> boolean(const std::string& text);

// "1%" is 0.01.
Result<double> percentage(const std::string& text);

// Without doubled or trailing slashes, so that two spellings of a path compare equal.
Result<std::string> absolute_path(const std::string& text);
Result<std::string> socket_path(const std::string& text);

// Not empty, and without control characters.
Result<std::string> one_line(const std::string& text);
Result<std::string> label_name(const std::string& text);

}  // namespace wick::config_value
