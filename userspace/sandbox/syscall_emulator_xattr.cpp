// The extended attribute calls that init performs. A compartment can store any data in an attribute, so returning one
// is a read of its file. A result that holds no such data is not checked, so that `ls -l` raises nothing.
#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>

#include "base/text.h"
#include "sandbox/syscall_emulator.h"

namespace papc {
namespace {

constexpr std::string_view selinux_attribute = "security.selinux";

bool is_standard_attribute(std::string_view name) {
  return name == "system.posix_acl_access" || name == "system.posix_acl_default" || name == selinux_attribute;
}

}  // namespace

long SyscallEmulator::get_xattr(const Target& target, uint64_t name, uint64_t buffer, size_t size) {
  const std::string attribute = call_->string_at(name);
  // `ls -l` reads this value for every file, and on an SELinux host every file has one.
  if (attribute == selinux_attribute) return -EOPNOTSUPP;
  std::string value(std::min<size_t>(size, XATTR_SIZE_MAX), '\0');
  const ssize_t value_size =
      getxattr(proc_path(target.file.get()).c_str(), attribute.c_str(), value.data(), value.size());
  if (value_size < 0) return -errno;
  value.resize(value_size);
  require_readable(target);
  call_->write(buffer, value);
  return value_size;
}

long SyscallEmulator::list_xattrs(const Target& target, uint64_t buffer, size_t size) {
  std::string names(std::min<size_t>(size, XATTR_LIST_MAX), '\0');
  names.resize(check_call(listxattr(proc_path(target.file.get()).c_str(), names.data(), names.size())));
  if (!std::ranges::all_of(split(names, '\0'), is_standard_attribute)) require_readable(target);
  call_->write(buffer, names);
  return std::ssize(names);
}

long SyscallEmulator::set_xattr(const Target& target, uint64_t name, uint64_t value, size_t size, int flags) {
  const std::string attribute = call_->string_at(name);
  if (size > XATTR_SIZE_MAX) throw CallFailure{E2BIG};
  std::vector<std::byte> bytes(size);
  call_->read(value, bytes);
  return change_file(target, PAPC_OP_ATTRIBUTES, [&](const char* path) {
    return setxattr(path, attribute.c_str(), bytes.data(), bytes.size(), flags);
  });
}

long SyscallEmulator::remove_xattr(const Target& target, uint64_t name) {
  const std::string attribute = call_->string_at(name);
  return change_file(target, PAPC_OP_ATTRIBUTES,
                     [&](const char* path) { return removexattr(path, attribute.c_str()); });
}

}  // namespace papc
