// What a runtime can lack for its generated code to be named or unwound. A sample in such code has the label
// `jit_lacks`, with these names between commas.
#pragma once

#include <array>
#include <string_view>

namespace wick {

struct Lack {
  std::string_view name;
  std::string_view effect;
  std::string_view fix;
};

inline constexpr Lack kLacksPerfMap{
    "--perf-basic-prof", "JavaScript functions have no names",
    "start node with --perf-basic-prof --interpreted-frames-native-stack, and a /tmp that it can write to"};
inline constexpr Lack kLacksFramePointer{"-XX:+PreserveFramePointer",
                                         "the callers of compiled methods are missing",
                                         "start the JVM with -XX:+PreserveFramePointer"};
inline constexpr Lack kLacksAttaching{
    "jit.attach", "Java methods have no names",
    "set jit.attach: true in /etc/wick/wickd.yaml, or record without --no-attach"};
inline constexpr Lack kLacksSafeAttach{
    "a safe way to attach", "Java methods have no names",
    "use HotSpot 17 or later, without -XX:+DisableAttachMechanism, and a /tmp that it can write to"};

inline constexpr std::array kLacks = {kLacksPerfMap, kLacksFramePointer, kLacksAttaching, kLacksSafeAttach};

}  // namespace wick
