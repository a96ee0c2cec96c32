// The file of `wick push --header-file`: a line `Name: value` for each further HTTP header.
//
// Any part of it may be a secret, so an error gives a line's number and never its text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

inline constexpr size_t kMostHeaderBytes = 7000;  // Of all together. Servers refuse 8 KiB.

struct FileHeaders {
  std::vector<std::string> lines;    // Printable ASCII, as they are sent.
  std::vector<std::string> secrets;  // What a server's answer must not be quoted with.
};

// `taken` has the header lines that other options have put into the request.
Result<FileHeaders> parse_headers(const std::string& text, std::span<const std::string> taken);

Result<FileHeaders> read_headers(const std::string& path, std::span<const std::string> taken);

// For the body of an answer. With `keeps_length`, a binary one can still be parsed.
void hide_secrets(std::vector<std::string> secrets, bool keeps_length, std::string& text);

}  // namespace wick
