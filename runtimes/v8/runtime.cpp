// V8, as Node.js builds it.
#include "runtimes/runtime.h"

#include <algorithm>

#include "bpf/runtimes/v8/step.h"
#include "runtimes/v8/scripts.h"
#include "runtimes/v8/wasm.h"
#include "runtimes/v8/worker/detect.h"

namespace wick {
namespace {

uint64_t take_kind(Description& description) {
  description.number();
  return description.number();
}

std::vector<SourceFrame> name(Bytes bytes, Bytes more, uint32_t position) {
  Description description(bytes);
  const uint64_t kind = take_kind(description);
  if (kind == WICK_V8_FUNCTION) return {name_script_frame(description, more, position)};
  if (kind == WICK_V8_WASM) return name_wasm_frame(more);
  return {{.function = "RegExp", .system_name = "RegExp"}};  // Its pattern may hold a secret.
}

size_t read_more(Bytes bytes, const wick_process_memory& memory, std::span<uint8_t> room) {
  Description description(bytes);
  const uint64_t kind = take_kind(description);
  if (kind == WICK_V8_FUNCTION) return read_line_starts(description, memory, room);
  if (kind == WICK_V8_WASM) return read_wasm_functions(description, memory, room);
  const uint64_t table = description.number();
  return wick_read_memory(&memory, room.data(), std::min(description.number(), room.size()), table);
}

// Such as node, nodejs, node20, node-22 and libnode.so.127, but not node_exporter.
bool is_named_like_node(std::string_view name) {
  if (name.starts_with("lib")) name.remove_prefix(3);
  return name.starts_with("node") && name.find_first_not_of("jso.-0123456789", 4) == std::string_view::npos;
}

}  // namespace

Runtime v8_runtime() {
  return {.module = "[js]",
          .is_named_like = is_named_like_node,
          .detect = detect_v8,
          .name = name,
          .loss = "js_frames",
          .prepare = v8_prepare,
          .step = [](wick_walker* w) { return v8_step(w); },
          .read_more = read_more,
          .name_version = [](uint32_t version) -> std::string {
            if (version >> 16 == 0) return "this build of V8";
            return "V8 " + std::to_string(version >> 16) + "." + std::to_string(version & 0xffff);
          },
          .standard_files = R"(^node:[^:]|/libuv\.so[.\d]*$)",
          .package_files = "/node_modules/"};
}

}  // namespace wick
