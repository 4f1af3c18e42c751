// Resolves the paths in tool calls. A model chose each path, so a child process looks it up as the caller.
#pragma once

#include <list>

#include "base/loop.h"
#include "isolation/compartment.h"

namespace papc {

class PathLookups {
 public:
  PathLookups(Loop& loop, const HostMounts& host) : loop_(loop), host_(host) {}

  // `done` gets a ResolvedPath or a Failure.
  void start_lookup(const Compartment& compartment, const std::string& path,
                    std::function<void(ipc::UserResponse)> done);

 private:
  struct Lookup {
    ChildProcess process;
    std::optional<Event> exited;
  };

  Loop& loop_;
  const HostMounts& host_;
  std::list<Lookup> lookups_;
};

}  // namespace papc
