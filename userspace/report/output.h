// Output that has to be whole, or safely delivered, before anything relies on it.
#pragma once

#include <string>
#include <string_view>

namespace papc::report {

// Returns once the bytes are on disk, or a pipe's reader has taken them all.
void deliver(int fd, std::string_view bytes);

// Puts a file of mode 0600 at `path`, all at once. Whoever had the old one open, or linked to it, gains nothing.
void replace_file(const std::string& path, std::string_view bytes);

}  // namespace papc::report
