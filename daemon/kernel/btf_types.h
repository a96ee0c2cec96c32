// Questions about a kernel's types, which its BTF answers. They need no privilege.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct btf;

namespace wick {

class BtfTypes {
 public:
  // Those of the running kernel.
  static Result<BtfTypes> read();

  // Takes ownership.
  explicit BtfTypes(btf* types) : types_(types) {}

  // Of a struct or a union. Like libbpf, it looks inside unnamed members, where vendors put changed fields.
  [[nodiscard]] bool has_field(const char* type, std::string_view field) const;
  [[nodiscard]] bool has_enumerator(const char* type, std::string_view name) const;
  [[nodiscard]] bool has_function(const char* name) const;

  // A letter for each argument of a tracepoint: p for a pointer, and n for a number. Empty if it is missing.
  [[nodiscard]] std::string arguments_of(std::string_view tracepoint) const;

 private:
  struct Free {
    void operator()(btf* types) const;
  };
  std::unique_ptr<btf, Free> types_;
};

}  // namespace wick
