#include "policy/source.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "policy/limits.h"
#include "policy/safe_open.h"

namespace papc {
namespace {

std::string absolute(const std::string& file) {
  std::error_code error;
  const auto path = std::filesystem::absolute(file, error);
  if (error) fail("locate the policy " + printable(file), error.value());
  return path.lexically_normal();
}

std::string without_mark(std::string&& text) {
  drop_byte_order_mark(text);
  return std::move(text);
}

}  // namespace

// Stops once the text is too large to be a policy, since a pipe or device has no size to ask for.
std::string policy::read_source(const std::string& file) {
  const std::string action = "read the policy " + printable(file);
  const Fd fd = open_safely(file, O_RDONLY, AccessCheck::if_linked, action);
  std::string text;
  std::array<char, 65536> chunk;
  while (text.size() <= policy::max_file_size + byte_order_mark.size()) {
    const ssize_t size = check(TEMP_FAILURE_RETRY(read(fd.get(), chunk.data(), chunk.size())), action);
    if (size == 0) break;
    text.append(chunk.data(), size);
  }
  return text;
}

policy::Source::Source(std::string bytes, const std::string& file)
    : text_(without_mark(std::move(bytes))), file_(file), faults_(text_, file), root_(parse_document(text_, faults_)) {}

Policy policy::Source::compile(Setting& setting) { return policy::compile(root_, absolute(file_), setting, faults_); }

size_t policy::Source::line_of(std::string_view section, size_t entry) const {
  const auto& content = std::ranges::find(sections(), section, &Member::key)->value.content;
  const auto* list = std::get_if<Node::List>(&content);
  return faults_.line_at(list != nullptr ? list->at(entry).offset : std::get<Node::Object>(content).at(entry).offset);
}

size_t policy::Source::line_of(std::string_view section) const {
  return faults_.line_at(std::ranges::find(sections(), section, &Member::key)->offset);
}

Policy load_policy(const std::string& file) { return parse_policy(policy::read_source(file), file); }

Policy parse_policy(std::string_view text, const std::string& file) {
  policy::Setting setting;
  return policy::Source(std::string(text), file).compile(setting);
}

}  // namespace papc
