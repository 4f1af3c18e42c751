#include "base/launch_spec.h"

#include <sys/stat.h>

#include <climits>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/sealed_file.h"
#include "base/text.h"

namespace papc {

Fd LaunchSpec::seal() const {
  std::string bytes;
  const auto add = [&](const std::string& word) { bytes.append(word).push_back('\0'); };
  for (const auto& word : {directory, std::to_string(umask), std::to_string(command.size())}) add(word);
  for (const auto& word : command) add(word);
  for (const auto& word : environment) add(word);
  return seal_bytes(bytes);
}

LaunchSpec LaunchSpec::read(int fd) {
  const std::string bytes = read_sealed(fd, SIZE_MAX);
  std::vector<std::string> words;
  for (size_t at = 0; at < bytes.size(); at += words.back().size() + 1) words.emplace_back(bytes.c_str() + at);
  const size_t count = words.size() > 3 ? to_number(words[2]) : 0;
  if (count == 0 || count > words.size() - 3) throw Error("the request holds no command");
  const auto environment = words.begin() + 3 + static_cast<ptrdiff_t>(count);
  return {words[0],
          static_cast<unsigned>(to_number(words[1])),
          {words.begin() + 3, environment},
          {environment, words.end()}};
}

std::string LaunchSpec::tmp_names() const {
  constexpr std::string_view prefix = "/tmp/";
  constexpr size_t most_bytes = 2000;
  std::vector<std::string> words{directory};
  for (const auto* list : {&command, &environment}) words.insert(words.end(), list->begin(), list->end());
  std::set<std::string> seen;
  std::string names;
  const auto offer = [&](const std::string& name) {
    if (!name.empty() && names.size() + name.size() < most_bytes && seen.insert(name).second &&
        access((std::string(prefix) + name).c_str(), F_OK) == 0) {
      names += name + "/";
    }
  };
  for (const std::string& word : words) {
    if (directory == "/tmp" && !word.starts_with('/')) {
      const std::string relative = std::filesystem::path(word).lexically_normal();
      offer(relative.substr(0, relative.find('/')));
    }
    for (size_t at = word.find(prefix); at != std::string::npos; at = word.find(prefix, at + 1)) {
      const std::string rest = word.substr(at + prefix.size(), NAME_MAX + 1);
      for (const char* ends : {"/", "/: \t\n'\";|&)<>,"}) offer(rest.substr(0, rest.find_first_of(ends)));
    }
  }
  return names;
}

bool LaunchSpec::is_sealed_by(int fd, uid_t uid) {
  struct stat status{};
  return is_sealed(fd) && fstat(fd, &status) == 0 && status.st_uid == uid;
}

}  // namespace papc
