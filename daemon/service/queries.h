// The socket's `query`. Those that arrive while one is being answered share the next look at the open window,
// so a crowd of clients costs little more than one. Runs on the loop's thread.
#pragma once

#include <vector>

#include "daemon/control/server.h"
#include "profile/profile.h"

namespace wick {

class Recorder;
class Store;
class Window;

class Queries {
 public:
  Queries(ControlServer& server, Recorder& recorder, const Store& store);

 private:
  struct Query {
    WallTime since;
    WallTime until;
    ControlServer::Respond respond;
    Result<ControlServer::Reply> reply;
  };

  void start_next();
  void answer(std::vector<Query>& queries, const Window& window) const;

  Recorder& recorder_;
  const Store& store_;
  std::vector<Query> waiting_;
  bool is_answering_ = false;
};

}  // namespace wick
