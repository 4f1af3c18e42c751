// Bytes handed to another process as a file in memory that nobody can change, and that reading never blocks on.
#pragma once

#include "base/fd.h"

namespace papc {

Fd seal_bytes(std::string_view bytes);
bool is_sealed(int fd);
// Throws if the file is not sealed, or holds more than `limit` bytes.
std::string read_sealed(int fd, size_t limit);

}  // namespace papc
