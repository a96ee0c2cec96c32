// The viewer's queries, answered by the code of the command line. docs/viewer.md lists them, and
// web/ui/answers.ts has their types. May be called on several threads.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/common/options.h"
#include "web/server/http_server.h"

namespace wick {

struct ViewerSource {
  Input input;  // Its query is not used.
  std::vector<std::string> source_paths;
};

struct ViewerQuery {
  const ViewerSource& source;
  const HttpRequest& request;
  std::function<Result<>()> check_wanted;  // Fails once nobody waits for the answer.
};

// What the request's parameters select. The baseline's range and file have the prefix "base_".
Result<Input> requested_input(const ViewerSource& source, const HttpRequest& request,
                              const std::string& prefix = "");

// JSON. An unknown path is an error with the code ENOSYS.
Result<std::string> answer_query(const ViewerQuery& query);

}  // namespace wick
