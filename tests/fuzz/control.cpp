// Whatever a caller sends on the control socket, it is answered in JSON lines, and the daemon goes on serving others.
// An input is the bytes to send, then a NUL and the text that goes with them.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "audit/maintenance.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "daemon.h"
#include "mediator/process/mediator_process.h"

using namespace papc;
using fuzz::require;

namespace {

Fd connect_to_daemon() {
  Fd caller(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = unix_address("socket");
  return connect(caller.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? std::move(caller)
                                                                                                 : Fd();
}

// Hangs up once the daemon has been quiet for `patience` milliseconds.
std::string exchange(std::string_view request, std::span<const int> fds, int patience) {
  const Fd caller = connect_to_daemon();
  require(bool(caller), "the daemon is listening");
  send_with_fds(caller.get(), std::as_bytes(std::span(request)), fds);
  std::string answer;
  std::array<char, 65536> chunk;
  for (ssize_t size = 0; fuzz::is_readable(caller.get(), patience); answer.append(chunk.data(), size)) {
    size = TEMP_FAILURE_RETRY(read(caller.get(), chunk.data(), chunk.size()));
    if (size <= 0 || answer.size() > chunk.size()) break;
  }
  return answer;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  fuzz::make_world();
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = unix_address("socket");
  require(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
              listen(listener.get(), SOMAXCONN) == 0,
          "the fuzzer can listen");
  Fd channel = fuzz::start_supervisor(std::move(listener));
  fuzz::serve_in_child([&] {
    auto start = ipc::receive<ipc::StartMediator>(channel.get());
    require(start && prepare_store("state/store", false).problems.empty(), "the daemon starts");
    // The sanitizers need system calls that the mediator's filter refuses.
    const sock_filter allow_all{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
    start->seccomp_program.assign(reinterpret_cast<const char*>(&allow_all), sizeof allow_all);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    run_mediator(std::move(*start), std::move(channel));
  });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes = fuzz::as_text(data, size);
  const std::string request = std::string(bytes.substr(0, bytes.find('\0'))) + "\n";
  fuzz::Launch launch;
  launch.input.writer.reset();
  if (request.size() <= size) launch.spec = seal_bytes(bytes.substr(request.size()));
  const std::vector<int> fds = launch.fds();

  const std::string answer = exchange(request, fds, 50);
  for (const auto line : split(std::string_view(answer).substr(0, answer.rfind('\n') + 1), '\n'))
    require(nlohmann::json::parse(line, nullptr, false).is_object(), "each line of an answer is an object");
  const std::string status = exchange("{\"command\":\"status\"}\n", std::span(fds).first(1), 60'000);
  require(status.ends_with("{\"exit\":0}\n"), "the daemon still answers");
  return 0;
}
