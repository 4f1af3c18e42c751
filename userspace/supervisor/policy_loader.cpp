#include "supervisor/policy_loader.h"

#include "base/unix_socket.h"
#include "ipc/channel.h"
#include "ipc/start_messages.h"
#include "supervisor/mount_config.h"

namespace papc {

EnforcementPolicy decode_policy_table(std::string table) {
  ipc::Packet packet{std::move(table)};
  return ipc::decode_packet<EnforcementPolicy>(packet);
}

void PolicyLoader::read_policy(Done done) {
  if (compiler_) throw Error("a policy is already being read");
  candidate_.reset();
  ipc::CompilePolicy request{context_.policy.file};
  for (const Owner& owner : context_.policy.owners) request.owner_names.push_back(owner.name);
  Fd child_channel;
  std::tie(channel_, child_channel) = make_channel();
  if (!ipc::send(channel_.get(), std::move(request))) fail("start the policy compiler");
  compiler_.emplace(ChildProcess::Options{.kept_fds = {executable_, child_channel.get()}}, [&]() -> std::string {
    ipc::execute_with_channel(executable_, ipc::policy_compiler_name, child_channel.get());
  });
  const auto on_exit = [this, on_done = std::move(done)] {
    try {
      receive_policy(on_done);
    } catch (const std::exception& error) {
      candidate_.reset();
      on_done(ipc::Failure{error.what()});
    }
  };
  compiler_exited_.emplace(loop_, compiler_->get_pidfd(), Event::On::readable, on_exit).arm();
}

void PolicyLoader::receive_policy(const Done& done) {
  compiler_exited_.reset();
  const auto exit = compiler_.value().wait_for_result();
  compiler_.reset();
  ipc::CompiledPolicy compiled = ipc::receive_compiled_policy(std::exchange(channel_, {}).get(), exit.error_or(""));
  candidate_ =
      std::make_unique<Candidate>(decode_policy_table(std::move(compiled.table)), std::move(compiled.snapshot));

  // These would fail for every launch.
  make_mount_config(context_, "", path_rules(candidate_->policy, "/~"));
  context_.limiter.require_controllers(candidate_->policy.limits);
  // A named peer is not in force until its addresses are known.
  const auto send_snapshot = [this, done] {
    candidate_->is_ready = true;
    done(ipc::PolicySnapshot{std::move(candidate_->snapshot)});
  };
  HostNameResolver& resolver =
      candidate_->resolver.emplace(loop_, candidate_->policy.peers, account_, "", send_snapshot);
  resolver.has_names() ? resolver.start_lookup() : send_snapshot();
}

std::unique_ptr<PolicyLoader::Candidate> PolicyLoader::remove_candidate() {
  if (!candidate_ || !candidate_->is_ready) throw Error("no policy has been read");
  return std::move(candidate_);
}

}  // namespace papc
