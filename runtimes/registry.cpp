// The only source that sees the list of runtimes.
#include <algorithm>
#include <array>

#include "bpf/runtime_list.h"
#include "runtimes/runtime.h"

namespace wick {

#define WICK_DECLARE(name) Runtime name##_runtime();
WICK_RUNTIMES(WICK_DECLARE)

std::span<const Runtime> runtimes() {
#define WICK_MAKE(name) name##_runtime(),
  static const std::array all = {WICK_RUNTIMES(WICK_MAKE)};
  static_assert(WICK_FIRST_RUNTIME + std::tuple_size_v<decltype(all)> <= WICK_FRAME_KINDS);
  return all;
}

const Runtime* runtime_of_module(std::string_view module) {
  const auto found = std::ranges::find(runtimes(), module, &Runtime::module);
  return found != runtimes().end() ? &*found : nullptr;
}

const Runtime* runtime_of_kind(uint32_t kind) {
  const size_t number = size_t{kind} - WICK_FIRST_RUNTIME;
  return number < runtimes().size() && runtimes()[number].name != nullptr ? &runtimes()[number] : nullptr;
}

bool is_engine(uint32_t kind) {
  const Runtime* const runtime = runtime_of_kind(kind);
  return runtime != nullptr && runtime->step != nullptr;
}

const Runtime* runtime_named_like(std::string_view path) {
  const auto found =
      std::ranges::find_if(runtimes(), [name = path.substr(path.rfind('/') + 1)](const Runtime& runtime) {
        return runtime.is_named_like != nullptr && runtime.is_named_like(name);
      });
  return found != runtimes().end() ? &*found : nullptr;
}

std::string unknown_version_in(const wick_runtime_facts* facts) {
  if (facts == nullptr || facts->unknown_version == 0) return {};
  const size_t number = size_t{facts->kind} - WICK_FIRST_RUNTIME;
  if (number >= runtimes().size() || runtimes()[number].name_version == nullptr) return {};
  return runtimes()[number].name_version(facts->unknown_version);
}

const Runtime& runtime_of_generated_code() {
  return *std::ranges::find_if(runtimes(), [](const Runtime& runtime) { return runtime.watch != nullptr; });
}

RuntimeParsers runtime_parsers() {
  const auto detect = [](const ElfFile& file) -> std::optional<wick_runtime_facts> {
    for (const Runtime& runtime : runtimes()) {
      std::optional<wick_runtime_facts> facts =
          runtime.detect != nullptr ? runtime.detect(file) : std::nullopt;
      if (!facts) continue;
      facts->kind = WICK_FIRST_RUNTIME + (&runtime - runtimes().data());
      return facts;
    }
    return std::nullopt;
  };
  return {detect, runtime_of_generated_code().make_map_reader};
}

}  // namespace wick
