// The file that -o names. It is replaced whole or not at all, and never costs a profile: a new profile keeps
// the earlier file as FILE.old, and anything else is refused in the place of one. A new file belongs to the
// user who typed the command, under sudo too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

// An archive is a profile too. It and a secret are for their owner alone, whatever the umask and the earlier
// file allow.
enum class OutputKind : uint8_t { kProfile, kArchive, kOther, kSecret };

// Whether writing that kind of file there spares every input and every profile.
Result<> check_spares_profiles(const std::string& path, OutputKind kind,
                               const std::vector<std::string>& inputs);

// "-" is standard output; a device or a pipe is written in place.
Result<> write_output(const std::string& path, std::string_view bytes, OutputKind kind);

// Whether `path` is one of those, which can be written only once.
bool is_stream(const std::string& path);

// Whether a file of this size can be made beside `path`. Leaves nothing behind.
Result<> check_room(const std::string& path, size_t bytes);

// For a path that is no stream. Returns the new file, to add to. An `earlier` file of the caller's own is not
// kept.
Result<Fd> replace_output(const std::string& path, std::string_view bytes, OutputKind kind,
                          const Fd& earlier = {});

}  // namespace wick
