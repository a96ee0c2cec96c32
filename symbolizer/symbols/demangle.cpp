#include "symbolizer/symbols/demangle.h"

// Without this, libiberty.h declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <fmt/core.h>
#include <libdeflate.h>
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/short_names.h"

namespace wick {
namespace {

// libiberty parses by recursion and keeps its tree on the stack: up to 216 bytes for each byte of the
// symbol, of the usual 8 MiB.
constexpr size_t kMaxMangledBytes = 32 << 10;
constexpr size_t kMaxExpandedBytes = 64 << 10;
constexpr int kOptions = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

std::string_view without_clone_suffixes(std::string_view symbol) {
  constexpr auto kNumbered = std::to_array<std::string_view>(
      {".cold.", ".part.", ".isra.", ".llvm.", ".constprop.", ".lto_priv.", ".__uniq.", ".localalias.",
       ".specialized.", "._omp_fn.", "._omp_cpyfn.", ".omp_outlined.", ".omp_outlined_debug__."});
  constexpr auto kPlain =
      std::to_array<std::string_view>({".cold", ".localalias", ".omp_outlined", ".omp_outlined_debug__"});
  while (true) {
    const std::string_view stem = symbol.substr(0, symbol.find_last_not_of("0123456789") + 1);
    const bool numbered = stem.size() < symbol.size();
    const auto* suffix = std::ranges::find_if(kNumbered, [&](std::string_view candidate) {
      return numbered && stem.size() > candidate.size() && stem.ends_with(candidate);
    });
    if (suffix != kNumbered.end()) {
      symbol = stem.substr(0, stem.size() - suffix->size());
    } else if (std::ranges::any_of(kPlain, [&](std::string_view end) { return symbol.ends_with(end); }) &&
               symbol.rfind('.') > 0) {
      symbol = symbol.substr(0, symbol.rfind('.'));
    } else {
      return symbol;
    }
  }
}

enum class Outcome : uint8_t { kWhole, kTooLong, kFailed };

struct Output {
  std::string text;
  std::jmp_buf full;
};

// A callback cannot tell libiberty to stop, so it jumps out. The frames it leaves have no destructors.
void append(const char* piece, size_t size, void* opaque) {
  auto& output = *static_cast<Output*>(opaque);
  output.text.append(piece, size);
  if (output.text.size() > kMaxExpandedBytes) std::longjmp(output.full, 1);
}

// `print` is one of libiberty's functions that end in a callback and its argument.
template <typename... Arguments>
Outcome expand(Output& output, auto print, Arguments... arguments) {
  output.text.clear();
  if (setjmp(output.full) != 0) return Outcome::kTooLong;
  return print(arguments..., append, &output) != 0 && !output.text.empty() ? Outcome::kWhole
                                                                           : Outcome::kFailed;
}

// Leaves of a C++ name's tree what leads to the function's own name, without arguments and parameters.
void prune(demangle_component* root, demangle_component* ellipsis) {
  std::vector waiting{root};
  // Parts are shared, so a small tree can have endless paths.
  for (size_t steps = 0; !waiting.empty() && steps < kMaxMangledBytes; ++steps) {
    demangle_component& part = *waiting.back();
    waiting.pop_back();
    auto& [left, right] = part.u.s_binary;
    if (part.type == DEMANGLE_COMPONENT_TYPED_NAME) {
      part = *left;
      waiting.push_back(&part);
    } else if (part.type == DEMANGLE_COMPONENT_TEMPLATE) {
      right = ellipsis;
      waiting.push_back(left);
    } else if (part.type == DEMANGLE_COMPONENT_QUAL_NAME || part.type == DEMANGLE_COMPONENT_LOCAL_NAME) {
      waiting.insert(waiting.end(), {left, right});
    } else if (part.type == DEMANGLE_COMPONENT_CONST_THIS || part.type == DEMANGLE_COMPONENT_THUNK ||
               part.type == DEMANGLE_COMPONENT_VIRTUAL_THUNK) {
      waiting.push_back(left);
    }
  }
}

// For a name that is too long to print, or has more than the thousand arguments that libiberty prints.
std::string without_arguments(const char* mangled) {
  void* memory = nullptr;
  demangle_component* root = cplus_demangle_v3_components(mangled, kOptions, &memory);
  const std::unique_ptr<void, decltype(&std::free)> owner(memory, std::free);
  if (root == nullptr) return {};
  constexpr std::string_view kEllipsis = "…";
  demangle_component ellipsis{};
  cplus_demangle_fill_name(&ellipsis, kEllipsis.data(), kEllipsis.size());
  prune(root, &ellipsis);
  Output output;
  return expand(output, cplus_demangle_print_callback, kOptions, root) == Outcome::kFailed ? "" : output.text;
}

std::string folded_with_hash(std::string_view name, std::string_view whole) {
  const std::string hash = fmt::format("#{:08x}", libdeflate_crc32(0, whole.data(), whole.size()));
  const size_t room = kMaxNameBytes - hash.size();
  std::string text(name);
  for (std::string& form : shorter_names(name)) {
    if (text.size() > room) text = std::move(form);
  }
  return text.substr(0, room) + hash;
}

}  // namespace

std::string fit_name(std::string_view name) {
  if (name.size() <= kMaxNameBytes) return std::string(name);
  name = name.substr(0, kMaxExpandedBytes);
  return folded_with_hash(name, name);
}

std::string demangle(std::string_view symbol) {
  symbol = without_clone_suffixes(symbol);
  if ((symbol.starts_with("_Z") || symbol.starts_with("_R")) && symbol.size() <= kMaxMangledBytes) {
    const std::string mangled(symbol);
    Output output;
    // Rust's older mangling is also valid C++, with a hash as the last scope.
    Outcome outcome = expand(output, rust_demangle_callback, mangled.c_str(), DMGL_NO_OPTS);
    if (outcome == Outcome::kFailed)
      outcome = expand(output, cplus_demangle_v3_callback, mangled.c_str(), kOptions);
    if (outcome == Outcome::kWhole) return fit_name(output.text);
    if (const std::string name = without_arguments(mangled.c_str()); !name.empty())
      return folded_with_hash(name, symbol);
    if (outcome == Outcome::kTooLong) return folded_with_hash(output.text, symbol);
  }
  return fit_name(symbol);
}

}  // namespace wick
