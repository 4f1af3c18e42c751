#include "base/sealed_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"

namespace papc {
namespace {

constexpr int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;

}  // namespace

Fd seal_bytes(std::string_view bytes) {
  Fd file(check(memfd_create("papc", MFD_CLOEXEC | MFD_ALLOW_SEALING), "create a file in memory"));
  if (!write_all(file.get(), bytes)) fail("write a file in memory");
  check(fcntl(file.get(), F_ADD_SEALS, seals), "seal a file in memory");
  return file;
}

bool is_sealed(int fd) {
  const int present = fcntl(fd, F_GET_SEALS);
  return present >= 0 && (present & seals) == seals;
}

std::string read_sealed(int fd, size_t limit) {
  struct stat status{};
  if (!is_sealed(fd) || fstat(fd, &status) != 0) throw Error("the request's text is not a sealed file");
  if (static_cast<size_t>(status.st_size) > limit) {
    throw Error("the text is over the limit of " + std::to_string(limit >> 20) + " MiB", "Send it in parts");
  }
  std::string bytes(status.st_size, '\0');
  if (pread(fd, bytes.data(), bytes.size(), 0) != status.st_size) fail("read a file in memory");
  return bytes;
}

}  // namespace papc
