// The `papc` that is installed on the PATH. It loads no library, so a command starts in half the time.
#include <fcntl.h>

#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "client/launch.h"
#include "client/start.h"

int main(int argc, char** argv) {
  using namespace papc;
  if (const auto status = cli::start({argv, argv + argc})) return *status;
  const std::string whole = cli::whole_program_of(read_link(AT_FDCWD, "/proc/self/exe"));
  execv(whole.c_str(), argv);
  const std::string cause = std::strerror(errno);
  cli::print_error(Error("cannot run " + printable(whole) + ": " + cause, "Install papc again"));
  return cli::not_launched;
}
