#include "ipc/start_messages.h"

#include "ipc/channel.h"

namespace papc::ipc {

CompiledPolicy receive_compiled_policy(int channel, const std::string& exit_error) {
  auto response = receive<CompilePolicyResponse>(channel);
  if (!response) throw Error("the policy compiler sent no response: " + exit_error);
  if (const auto* failure = std::get_if<Failure>(&*response)) throw Error(failure->message);
  return std::get<CompiledPolicy>(std::move(*response));
}

}  // namespace papc::ipc
