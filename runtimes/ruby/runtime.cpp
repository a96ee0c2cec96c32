// CRuby 3.0 to 4.0.
#include "runtimes/runtime.h"

#include <re2/re2.h>

#include "base/for_re2.h"
#include "bpf/runtimes/ruby/walk.h"
#include "runtimes/description.h"
#include "runtimes/detection.h"
#include "runtimes/script_frame.h"

namespace wick {
namespace {

// As Ruby 3.4 writes it in a backtrace: "block in Shop#sort", or "Shop.open".
std::string qualified(std::string label, std::string_view method, std::string_view module,
                      bool is_singleton) {
  static const RE2 constant(R"(\p{Lu}[\pL\pM\pN_]*(::\p{Lu}[\pL\pM\pN_]*)*)");
  const bool is_method = !method.starts_with('<') || method.size() <= 3;  // Unlike "<main>", "<=>" is one.
  if (!is_method || !label.ends_with(method) || !RE2::FullMatch(for_re2(module), constant)) return label;
  return label.insert(label.size() - method.size(), std::string(module) + (is_singleton ? '.' : '#'));
}

// A template is compiled to a method whose name has numbers that differ with each start.
std::string without_serial(std::string name) {
  static const RE2 serial(R"(((?:^|[ #])(?:__tilt|_\w+_(?:erb|haml|slim|j?builder)))[_\d]+$)");
  RE2::Replace(&name, serial, R"(\1)");
  return name;
}

std::vector<SourceFrame> name(Bytes bytes, Bytes /*more*/, uint32_t line) {
  Description description(bytes);
  const bool is_native = description.number() != 0;
  const std::string_view label = description.bytes();
  const uint64_t first_line = is_native ? 0 : description.number();
  const std::string_view method = is_native ? label : description.bytes();
  const std::string_view path = is_native ? "" : description.bytes();
  const bool is_singleton = description.number() != 0;
  if (label.empty()) return {};
  return {
      script_frame(without_serial(qualified(std::string(label), method, description.bytes(), is_singleton)),
                   path.starts_with("(eval") ? "<eval>" : path, line, first_line)};
}

}  // namespace

Runtime ruby_runtime() {
  return {.module = "[ruby]",
          .is_named_like =
              [](std::string_view file) { return file.starts_with("ruby") || file.starts_with("libruby"); },
          .detect = detect_interpreter<ruby_detect>,
          .name = name,
          .loss = "ruby_frames",
          .begin_script = ruby_begin,
          .step_script = ruby_step,
          .describe = ruby_describe,
          .name_version = [](uint32_t version) { return "Ruby " + version_text(version); },
          .joining = R"(Thread#(join|value))",
          .parking = R"((Thread::)?((Sized)?Queue#pop|ConditionVariable#wait)|Monitor#wait_for_cond)",
          .sleeping = R"(Kernel[#.]sleep)",
          .idle = R"(((TCP|UNIX)Server|Socket)#(sys)?accept|rb_thread_sleep_forever)",
          // The global lock, and the callers of handlers.
          .busy = R"(rb_threadptr_execute_interrupts|gvl_acquire_common|thread_sched_to_running(_common)?)"
                  R"(|Thread::Mutex#lock|Puma::\w+#handle_request|Sidekiq::Processor#process)",
          .standard_files = R"(/lib(64)?/ruby/\d[\d.]*/|^/usr/share/ruby/|^<internal:)",
          .package_files = R"(/(gems|rubygems-integration|vendor_ruby|site_ruby|rubygems)/)"};
}

}  // namespace wick
