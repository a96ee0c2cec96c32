// HotSpot, the JVM of OpenJDK.
#include "runtimes/runtime.h"

#include "bpf/runtimes/hotspot/step.h"
#include "runtimes/hotspot/names.h"
#include "runtimes/hotspot/worker/detect.h"

namespace wick {

Runtime hotspot_runtime() {
  return {
      .module = "[java]",
      .is_named_like = [](std::string_view name) { return name.starts_with("libjvm.so"); },
      .detect = detect_hotspot,
      .name = name_java_frame,
      .loss = "java_frames",
      .prepare = hotspot_prepare,
      .step = [](wick_walker* w) { return hotspot_step(w); },
      .read_more = read_java_errand,
      .name_version = [](uint32_t version) -> std::string {
        return version > 1 ? "HotSpot " + std::to_string(version - 1) : "this build of HotSpot";
      },
      // A class's file is under its package, and does not name its jar. So only well-known ones can be told.
      .standard_files = R"(^(java|javax|jdk|sun|com[./]sun)[./]|/lib(jli|java|jimage|net|nio|zip)\.so$)",
      .package_files = R"(^(org[./](apache|springframework|eclipse|hibernate|jboss|slf4j|postgresql))"
                       R"(|com[./](google|fasterxml|mysql|zaxxer)|io[./](netty|grpc|vertx|undertow))"
                       R"(|ch[./]qos|jakarta|reactor|kotlinx?|scala|akka|clojure|groovy)[./])"};
}

}  // namespace wick
