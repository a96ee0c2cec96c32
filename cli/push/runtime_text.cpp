#include "cli/push/runtime_text.h"

#include "base/script_name.h"
#include "runtimes/runtime.h"

namespace wick {

void remove_runtime_text(Profile& window) {
  const auto replace = [&window](StringId& id, std::string text) {
    if (window.strings[id] == text) return;
    id = static_cast<StringId>(window.strings.size());
    window.strings.push_back(std::move(text));
  };
  std::vector<bool> is_done(window.functions.size());
  for (const Location& location : window.locations) {
    const Runtime* const runtime = runtime_of_module(window.strings[window.mappings[location.mapping].file]);
    if (runtime == nullptr) continue;
    for (const Line& line : location.lines) {
      if (is_done[line.function]) continue;
      is_done[line.function] = true;
      Function& function = window.functions[line.function];
      const std::string original =
          window.strings[function.system_name != 0 ? function.system_name : function.name];
      if (const auto frame = runtime->parse_name != nullptr ? runtime->parse_name(original) : std::nullopt) {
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
