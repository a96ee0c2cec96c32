// Named files in other tools' formats, turned into pprof so that nothing further on knows of those formats.
//
// An analysis may go through its input twice, and the viewer does at each request. So a file is converted
// once for as long as it stays the same. Any thread may call this.
#pragma once

#include <functional>
#include <string>

#include "base/result.h"

namespace wick {

// The bytes that `read` gives for `path`, converted unless they are pprof. An error has the file's name.
Result<std::string> read_as_pprof(const std::string& path, const std::function<Result<std::string>()>& read);

}  // namespace wick
