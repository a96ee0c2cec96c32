#include "symbolizer/symbols/demangle.h"

// Without this, libiberty.h declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <csetjmp>

namespace wick {
namespace {

// libiberty keeps its parse tree on the stack, about 80 bytes for each byte of the symbol.
constexpr size_t kMaxMangledBytes = 8192;
constexpr std::string_view kEllipsis = "...";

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

struct Output {
  std::string text;
  std::jmp_buf full;
};

// A callback cannot tell libiberty to stop, so it jumps out. The frames it leaves have no destructors.
void append(const char* piece, size_t size, void* opaque) {
  auto& output = *static_cast<Output*>(opaque);
  const size_t room = kMaxNameBytes - kEllipsis.size() - output.text.size();
  output.text.append(piece, std::min(size, room));
  if (size <= room) return;
  output.text += kEllipsis;
  std::longjmp(output.full, 1);
}

bool expand(const char* mangled, Output& output) {
  if (setjmp(output.full) != 0) return true;
  // Rust's older mangling is also valid C++, with a hash as the last scope.
  if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append, &output) != 0) return true;
  output.text.clear();
  return cplus_demangle_v3_callback(mangled, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, &output) != 0;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  symbol = without_clone_suffixes(symbol);
  if ((symbol.starts_with("_Z") || symbol.starts_with("_R")) && symbol.size() <= kMaxMangledBytes) {
    Output output;
    if (expand(std::string(symbol).c_str(), output) && !output.text.empty()) return std::move(output.text);
  }
  return std::string(symbol.substr(0, kMaxNameBytes));
}

}  // namespace wick
