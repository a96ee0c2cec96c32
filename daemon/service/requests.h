// What the handlers of the control socket's requests have in common.
#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "base/event_loop.h"
#include "daemon/control/server.h"
#include "profile/profile.h"

namespace wick {

// A field in Unix nanoseconds. Throws as at() does.
inline WallTime time_field(const nlohmann::json& request, const char* name) {
  return WallTime(std::chrono::nanoseconds(request.at(name).get<int64_t>()));
}

// For a handler that works on another thread.
inline void respond_on_loop(EventLoop& loop, const ControlServer::Respond& respond,
                            Result<ControlServer::Reply> reply) {
  // A task must be copyable, and a reply's body is not.
  loop.post([respond, shared = std::make_shared<Result<ControlServer::Reply>>(std::move(reply))] {
    respond(std::move(*shared));
  });
}

}  // namespace wick
