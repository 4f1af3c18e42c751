#include "report/cursor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <charconv>

#include "base/error.h"
#include "report/output.h"

namespace papc::report {

// The lock is a file of its own, because the cursor is replaced at each write.
CursorFile::CursorFile(std::string path)
    : path_(std::move(path)), lock_(open_file(path_ + ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600)) {
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) fail("lock " + path_);
  throw Error("another export is using the cursor " + path_, "Wait for it, or give each reader its own cursor");
}

Position CursorFile::read() const {
  if (access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  const std::string text = read_file(path_);
  Position position;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position.id);
  const std::string_view rest(end, text.data() + text.size());
  if (error != std::errc() || position.id <= 0 || !rest.starts_with(' ') || !rest.ends_with("Z\n"))
    throw Error(path_ + " is not a cursor", "Name the file of an earlier export, or a new one");
  position.time = rest.substr(1, rest.size() - 2);
  return position;
}

void CursorFile::write(const Position& position) const {
  replace_file(path_, fmt::format("{} {}\n", position.id, position.time));
}

std::string check_continuity(const Position& position, const Entry* first, bool sees_every_record) {
  if (position.id == 0) return "";
  const bool is_cursor = !position.time.empty();
  if (is_cursor && first != nullptr && first->id == position.id && first->time != position.time) {
    throw Error(fmt::format("the cursor is from another audit: record {} has a different time", position.id),
                "Remove the cursor to export this audit from its start");
  }
  // Retention takes the oldest records first, so all that follow a record that is left are left too.
  if (first != nullptr && first->id <= position.id + 1) return "";
  if (first != nullptr && sees_every_record) {
    return fmt::format("records {} to {} were removed by retention before they were exported", position.id + 1,
                       first->id - 1);
  }
  if (!is_cursor) return "";
  return fmt::format(
      "the cursor's record {} is no longer in the audit. Retention may have removed later ones too; if the audit was "
      "replaced, remove the cursor",
      position.id);
}

}  // namespace papc::report
