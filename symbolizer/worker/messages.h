// What the daemon and its worker say to each other. Both are the same build, so a message is just its fields
// in order, which messages.cpp lists once for both directions.
//
// Code from protoc does not fit here. It builds a whole message before any count can be checked, and 4 MiB of
// empty frames took 144 MiB in the reader, which is root. It also took over four times as long for names.
//
// The worker starts with a Reply that says whether it could confine itself. Then the daemon sends a Request
// and gets one Reply. Before that, the worker may send Replies that ask for a file; each is answered by an
// empty message, with a descriptor if the file was granted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "symbolizer/locate/debug_file.h"
#include "symbolizer/worker/worker.h"

namespace wick {

constexpr size_t kMaxPlacesPerRequest = 1024;

struct Request {
  // All but kSymbolizeKernel and kForget come with the file's descriptor. kForget gets no reply.
  enum class Kind : uint8_t {
    kUnwindTable,
    kRuntimeFacts,
    kFindFunctions,
    kSymbolize,
    kSymbolizeJit,
    kSymbolizeKernel,
    kForget,
    kDescribe,  // `names` has the kernel's release.
    kFindDebugFiles,
    kFindBounds,
    kLoadedBytes,  // `places` has the address and the size.
  };

  Kind kind = Kind::kForget;
  uint64_t file_id = 0;
  std::string path;
  bool is_debug_file = false;
  std::vector<uint64_t> places;  // File offsets or addresses.
  uint64_t kernel_generation = 0;
  bool symbol_tables_only = false;
  bool more_follow = false;  // The call goes on in the next request, so the file must stay parsed.
  Room room;
  size_t table_limit = SIZE_MAX;
  bool wants_variables = false;    // The places are in data, and not in code.
  std::vector<std::string> names;  // Of the functions to find.
};

struct Reply {
  std::optional<DebugPath> wants_debug_file;
  bool wants_kallsyms = false;

  std::optional<Error> error;
  UnwindTable table;
  FileSymbols symbols;
  std::vector<FunctionSites> functions;
  std::optional<ElfFacts> facts;
  std::vector<DebugPath> debug_files;
  std::vector<FunctionBounds> bounds;
  std::string bytes;
  bool outgrew_cache = false;  // The file was parsed for this call, and is too large to keep.
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);

Result<Request> decode_request(std::string_view message);

// Trusts nothing: counts and lengths are within their limits, text has no control characters, and no position
// in the table points outside it.
Result<Reply> decode_reply(std::string_view message);

}  // namespace wick
