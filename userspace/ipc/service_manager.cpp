#include "ipc/service_manager.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/unix_socket.h"

namespace papc {

void notify_service_manager(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  if (variable == nullptr || *variable == '\0') return;
  std::string name = variable;
  if (name.front() == '@') name.front() = '\0';  // an abstract name, whose length is part of it
  try {
    const sockaddr_un address = unix_address(name);
    const Fd sender(check(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket"));
    check(sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL | MSG_DONTWAIT,
                 reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + name.size()),
          "reach the service manager at NOTIFY_SOCKET");
  } catch (const Error& error) {
    write_all(STDERR_FILENO, std::string("papc: ") + error.what() + "\n");
  }
}

uint64_t get_watchdog_microseconds() {
  const char* timeout = std::getenv("WATCHDOG_USEC");
  return timeout != nullptr ? to_number(timeout) : 0;
}

bool is_stderr_the_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino) == stream;
}

}  // namespace papc
