// The one error convention: throw an Error that names the cause and, where there is one, the remedy.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace papc {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause) : runtime_error(cause) {}
  Error(const std::string& cause, const std::string& remedy) : runtime_error(cause + ". " + remedy) {}
};

// Throws "cannot <action>: <errno's text>".
[[noreturn]] void fail(std::string_view action, int error = errno);

// Whether `error`, from a path lookup, shows that the path has no such file. Any other errno leaves that unknown.
inline bool is_absent_error(int error) { return error == ENOENT || error == ENOTDIR || error == ELOOP; }

// Passes a system call's result through, or throws if it is negative.
template <typename Result>
Result check(Result result, std::string_view action) {
  if (result < 0) fail(action);
  return result;
}

}  // namespace papc
