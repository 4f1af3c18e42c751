// Reading and replacing a file that a person keeps.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/fd.h"

namespace papc::setup {

class TextFile {
 public:
  // Follows symbolic links. Throws unless they lead to a regular file of at most 64 MiB.
  explicit TextFile(const std::string& path);

  const std::string& text() const { return text_; }
  // All at once, with the owner, mode and ACL that it had. Throws, with nothing changed, if it has been written since.
  void replace(std::string_view text) const;

 private:
  std::string path_;
  std::string name_;
  Fd file_;
  struct stat status_{};
  std::string text_;
};

// Makes a file appear whole. False if the name is taken.
bool create_file(const std::string& path, std::string_view text);

// Up to 64 KiB of a regular file. Empty if it cannot be read.
std::string head_of(const std::string& path);

}  // namespace papc::setup
