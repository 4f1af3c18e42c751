#include "supervisor/path_lookups.h"

#include "ipc/channel.h"
#include "labeling/target_file.h"

namespace papc {

void PathLookups::start_lookup(const Compartment& compartment, const std::string& path,
                               std::function<void(ipc::UserResponse)> done) {
  ChildProcess process({.account = compartment.request->caller.account}, [&] {
    TargetFile file = examine_target_file(path, *compartment.paths, host_.get_table());
    ipc::Packet packet;
    ipc::ResolvedPath resolved{std::move(file.path), file.place, std::move(file.content_hash),
                               std::move(file.identity)};
    ipc::encode(resolved, packet);
    return packet.bytes;
  });
  const auto lookup = lookups_.emplace(lookups_.end(), std::move(process));
  const auto finish = [this, lookup, on_done = std::move(done)] {
    lookup->exited.reset();
    try {
      ipc::Packet packet{lookup->process.wait_for_result().value()};
      on_done(ipc::decode_packet<ipc::ResolvedPath>(packet));
    } catch (const std::exception&) {
      on_done(ipc::Failure{"the path cannot be resolved"});
    }
    lookups_.erase(lookup);
  };
  lookup->exited.emplace(loop_, lookup->process.get_pidfd(), Event::On::readable, finish).arm();
}

}  // namespace papc
