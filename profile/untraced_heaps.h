// Allocators that carve up their own memory, so that a heap trace cannot tell who owns it. A profile has the
// loss `cause` for each process with one, and what is known of that memory in a stack of the one `frame`.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace wick {

struct UntracedHeap {
  std::string_view cause;
  std::string_view frame;
  std::string_view fix;

  [[nodiscard]] std::string text() const {
    return std::string(frame.substr(1, frame.size() - 2)) +
           ", so leaks in its heap are not ranked: " + std::string(fix);
  }
};

struct OwnAllocator {
  enum class Kind : uint8_t {
    kArenas,     // It maps all that it hands out, so the trace sees whether it is in use.
    kHidden,     // Its heap can grow unseen.
    kCollected,  // Likewise, and a block from malloc may only be waiting for its garbage collector.
  };

  std::string_view mark;  // For find_functions().
  const UntracedHeap* heap;
  Kind kind;
  bool bypasses_its_library = false;  // It calls the inner functions of an allocator that it contains.
};

// Of the runtimes that have no plug-in, which would bring its own.
inline constexpr UntracedHeap kPhpHeap{"untraced_php_heap", "[PHP's allocator is not traced]",
                                       "start PHP with USE_ZEND_ALLOC=0 to see who owns its objects"};
inline constexpr UntracedHeap kGoHeap{"untraced_go_heap", "[Go's allocator is not traced]",
                                      "use runtime/pprof's heap profile for Go's objects"};
inline constexpr UntracedHeap kJavaHeap{"untraced_java_heap", "[the JVM's allocator is not traced]",
                                        "use a heap dump or Flight Recorder for Java's objects"};
inline constexpr UntracedHeap kV8Heap{"untraced_v8_heap", "[V8's allocator is not traced]",
                                      "use a heap snapshot or node --heap-prof for JavaScript's objects"};
inline constexpr UntracedHeap kOtherRuntimeHeap{"untraced_runtime_heap",
                                                "[the runtime's allocator is not traced]",
                                                "use the runtime's own heap profiler for its objects"};
inline constexpr UntracedHeap kStrippedHeap{"untraced_stripped_heap",
                                            "[an allocator without symbols is not traced]",
                                            "record a build that has not been stripped"};

inline constexpr std::array kUntracedHeaps = {kPhpHeap, kGoHeap,           kJavaHeap,
                                              kV8Heap,  kOtherRuntimeHeap, kStrippedHeap};

}  // namespace wick
