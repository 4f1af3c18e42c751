// O_PATH descriptors, and the identity of the files that they refer to.
#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "base/fd.h"

namespace papc {

// Opens an O_PATH descriptor with the given RESOLVE_ flags of openat2. Empty, with errno set, on failure.
Fd open_path(int directory, const std::string& path, uint64_t resolve, int flags = 0);
// The cached type, link count, inode number and mount id of `fd`.
struct statx get_file_status(int fd);
// Makes no request to the filesystem, so it works on a FUSE mount that is hung or closed to root.
uint64_t get_mount_id(int fd);

bool is_same_file(int fd, int other_fd);

// A device number in the kernel's own encoding.
inline uint32_t kernel_device(unsigned major, unsigned minor) { return major << 20 | minor; }

}  // namespace papc
