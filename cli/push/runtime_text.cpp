#include "cli/push/runtime_text.h"

#include "base/script_name.h"
#include "runtimes/perf_map/worker/v8_name.h"

namespace wick {

void remove_runtime_text(Profile& window) {
  const auto replace = [&window](StringId& id, std::string text) {
    if (window.strings[id] == text) return;
    id = static_cast<StringId>(window.strings.size());
    window.strings.push_back(std::move(text));
  };
  std::vector<bool> is_done(window.functions.size());
  for (const Location& location : window.locations) {
    const std::string_view module = window.strings[window.mappings[location.mapping].file];
    const bool is_generated = module == "[jit]";
    if (!is_generated && module != "[python]") continue;
    for (const Line& line : location.lines) {
      if (is_done[line.function]) continue;
      is_done[line.function] = true;
      Function& function = window.functions[line.function];
      const std::string original =
          window.strings[function.system_name != 0 ? function.system_name : function.name];
      if (std::optional<SourceFrame> frame = is_generated ? parse_v8_name(original) : std::nullopt) {
        replace(function.name, frame->function);
        replace(function.system_name, frame->system_name);
        replace(function.file, frame->file);
      } else {
        replace(function.file, script_name(window.strings[function.file]));
      }
    }
  }
}

}  // namespace wick
