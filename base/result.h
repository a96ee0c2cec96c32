// The one way in which Wick's functions fail: what went wrong, and what the user can do about it.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

namespace wick {

struct Error {
  std::string message;  // Lower case, no full stop: "cannot open /etc/wick/wickd.yaml: Permission denied".
  std::string fix;      // An instruction, or empty where the message says it all.
  int code = 0;         // errno, where a system call failed.

  // The message, then the fix on a line of its own.
  [[nodiscard]] std::string text() const;
};

template <typename T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

Failure fail(std::string message, std::string fix = {}, int code = 0);

// With the code EINVAL: the caller asked for something that cannot be.
Failure fail_invalid(std::string message, std::string fix = {});

// "`action`: <text of errno>".
Failure fail_errno(std::string_view action, std::string fix = {}, int code = errno);

}  // namespace wick

// Returns the error of a failed Result from the enclosing function.
#define WICK_CHECK(expression)                                 \
  do {                                                         \
    if (auto&& wick_checked = (expression); !wick_checked)     \
      return ::wick::Failure(std::move(wick_checked.error())); \
  } while (false)

// The value of a Result, or else returns its error from the enclosing function.
#define WICK_TRY(expression)                                                \
  __extension__({                                                           \
    auto wick_tried = (expression);                                         \
    if (!wick_tried) return ::wick::Failure(std::move(wick_tried.error())); \
    std::move(*wick_tried);                                                 \
  })
