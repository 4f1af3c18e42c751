#include "policy/path.h"

#include <cctype>
#include <climits>

#include "base/error.h"
#include "policy/wording.h"

namespace papc::policy {
namespace {

bool has_variable(std::string_view path) {
  for (size_t at = 0; at + 1 < path.size(); ++at) {
    const unsigned char next = path[at + 1];
    if (path[at] == '$' && (std::isalpha(next) != 0 || next == '_' || next == '{' || next == '(')) return true;
  }
  return false;
}

// Taken literally, each of these would name a file that does not exist, and so protect nothing.
void refuse_shell_syntax(std::string_view path) {
  if (path.find_first_of("*?") != std::string_view::npos) {
    throw Error("the path " + quote(path) + " is a pattern, and patterns are not expanded",
                "Name each file, or the directory that holds them");
  }
  if (has_variable(path)) {
    throw Error("the path " + quote(path) + " holds a variable, and variables are not expanded",
                "Write it out, or start with ~/ for the caller's home");
  }
  if (path.starts_with('~') && path != "~" && !path.starts_with("~/")) {
    throw Error("the path " + quote(path) + " starts with ~user, which is not expanded",
                "Write it out, or start with ~/ for the caller's home");
  }
}

// Follows `steps` from `path`, in which the root is "".
void walk(std::string& path, std::string_view steps) {
  while (!steps.empty()) {
    const auto step = steps.substr(0, steps.find('/'));
    steps.remove_prefix(std::min(step.size() + 1, steps.size()));
    if (step.size() > NAME_MAX) {
      throw Error("a name in the path is longer than " + std::to_string(NAME_MAX) + " bytes", "Shorten it");
    }
    if (step == "..") {
      if (path == "~") throw Error("the path climbs out of ~", "Write it as an absolute path");
      if (!path.empty()) path.resize(path.rfind('/'));
    } else if (!step.empty() && step != ".") {
      path.append("/").append(step);
    }
  }
}

}  // namespace

std::string parse_path(std::string_view written, std::string_view directory) {
  if (written.empty()) throw Error("the path is empty", "Name a file or directory");
  if (written.contains('\0')) throw Error("the path holds a NUL character", "Remove it");
  refuse_shell_syntax(written);

  std::string path;
  if (written.starts_with('~')) {
    path = "~";
    written.remove_prefix(1);
  } else if (!written.starts_with('/')) {
    walk(path, directory);
  }
  walk(path, written);
  if (path.size() >= PATH_MAX) {
    throw Error("the path is longer than " + std::to_string(PATH_MAX - 1) + " bytes", "Shorten it");
  }
  return path.empty() ? "/" : path;
}

}  // namespace papc::policy
