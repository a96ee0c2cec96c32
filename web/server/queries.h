// The viewer's queries, answered by the analyses that the commands use. docs/reference/viewer.md lists them,
// and web/ui/answers.ts has their types. May be called on several threads.
#pragma once

#include <string>
#include <vector>

#include "analysis/query/reader.h"
#include "web/server/http_server.h"

namespace wick {

// For how many copies of a function the viewer gets instructions. An inlined one can have hundreds.
inline constexpr size_t kViewerListings = 8;

// The message and the fix.
inline std::string one_line(const Error& error) {
  return error.fix.empty() ? error.message : error.message + "; " + error.fix;
}

// What the request's parameters select from `all`, whose own query is not used. The baseline's range and file
// have the prefix "base_".
Result<Input> requested_input(Input all, const HttpRequest& request, const std::string& prefix = "");

// JSON. An unknown path is an error with the code ENOSYS.
Result<std::string> answer_query(const Input& all, const std::vector<std::string>& source_paths,
                                 const HttpRequest& request);

}  // namespace wick
