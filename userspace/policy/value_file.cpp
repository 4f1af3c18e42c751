#include "policy/value_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/child_process.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "matching/folded.h"
#include "policy/limits.h"
#include "policy/safe_open.h"
#include "policy/wording.h"

namespace papc::policy {
namespace {

constexpr auto common_values = std::to_array<std::string_view>(
    {"true",      "false",     "null",    "none",    "undefined", "enabled",    "disabled",    "default", "debug",
     "info",      "warn",      "warning", "error",   "verbose",   "production", "development", "staging", "test",
     "testing",   "local",     "public",  "private", "admin",     "root",       "user",        "secret",  "password",
     "localhost", "127.0.0.1", "0.0.0.0", "http",    "https",     "utf-8",      "postgres",    "mysql",   "example"});

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

Fd open_value_file(const std::string& path) {
  const std::string action = "read " + quote(path);
  // Without O_NONBLOCK, a FIFO would hold up the load.
  Fd fd = open_safely(path, O_RDONLY | O_NONBLOCK, AccessCheck::always, action);
  struct stat status{};
  check(fstat(fd.get(), &status), action);
  if (!S_ISREG(status.st_mode) || static_cast<size_t>(status.st_size) > max_file_size) {
    throw Error(quote(path) + " is not a regular file of at most " + std::to_string(max_file_size >> 20) + " MiB",
                "Name a file of values");
  }
  return fd;
}

// Reads at most st_size bytes, which bounds a growing file, and is 0 for a file in /proc.
std::string read_text(const Fd& fd, const std::string& path) {
  const std::string action = "read " + quote(path);
  struct stat status{};
  check(fstat(fd.get(), &status), action);
  std::string bytes(std::min<size_t>(status.st_size, max_file_size), '\0');
  for (size_t offset = 0; offset < bytes.size();) {
    const ssize_t size = check(TEMP_FAILURE_RETRY(read(fd.get(), &bytes[offset], bytes.size() - offset)), action);
    if (size == 0) bytes.resize(offset);
    offset += size;
  }
  if (bytes.contains('\0')) throw Error(quote(path) + " is UTF-16, or is not text", "Save it as UTF-8");
  std::string text;
  for (size_t at = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r' || bytes[at + 1] != '\n') text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return text;
}

struct Assignment {
  std::string_view key;
  std::string_view value;  // to the end of the line
};

std::optional<Assignment> assignment(std::string_view line) {
  if (line.starts_with("export ") || line.starts_with("export\t")) line.remove_prefix(7);
  const size_t equals = line.find('=');
  const std::string_view key = trim(line.substr(0, equals));
  if (equals == std::string_view::npos || key.empty()) return std::nullopt;
  if (lower_case(key).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") != std::string_view::npos)
    return std::nullopt;
  return Assignment{key, trim(line.substr(equals + 1))};
}

// By its name, or else its first line. A list's values may hold '=' too, as base64 does at its end.
bool is_dotenv(std::string_view path, std::string_view text) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.starts_with(".env") || name.ends_with(".env")) return true;
  for (; !text.empty(); text.remove_prefix(std::min(first_line(text).size() + 1, text.size()))) {
    const std::string_view line = trim(first_line(text));
    if (line.empty() || line.starts_with('#')) continue;
    const auto found = assignment(line);
    if (!found || found->value.find_first_not_of('=') == std::string_view::npos) return false;
    return line.starts_with("export") ||
           found->key.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
  }
  return false;
}

// If `text` opens with a quote that is closed, takes the quoted part off it.
std::optional<std::string> take_quoted(std::string_view& text) {
  if (text.empty() || !std::string_view("\"'`").contains(text.front())) return std::nullopt;
  std::string value;
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) {
      text.remove_prefix(at + 1);
      return value;
    }
    const bool escapes = text.front() == '"' && text[at] == '\\' && at + 1 < text.size();
    const size_t escape = escapes ? std::string_view("nrt\"\\$").find(text[at + 1]) : std::string_view::npos;
    value += escape == std::string_view::npos ? text[at] : "\n\r\t\"\\$"[escape];
    if (escape != std::string_view::npos) ++at;
  }
  return std::nullopt;
}

// These two read the entry that `text` starts with, and leave `text` within the entry's last line.
std::string take_dotenv_value(std::string_view& text) {
  const std::string_view line = trim(first_line(text));
  if (line.starts_with('#')) return "";
  const auto found = assignment(line);
  const std::string_view bare = found ? found->value : line;
  text.remove_prefix(bare.data() - text.data());
  if (auto value = take_quoted(text)) return *std::move(value);
  if (bare.starts_with("# ")) return "";
  return std::string(trim(bare.substr(0, std::min(bare.find(" #"), bare.find("\t#")))));
}

std::string take_listed_value(std::string_view text) {
  const std::string_view line = trim(first_line(text));
  if (line == "#" || line.starts_with("# ")) return "";  // a password may well start with '#'
  std::string_view rest = line;
  auto value = take_quoted(rest);
  return value && rest.empty() ? *std::move(value) : std::string(line);
}

// A dotenv file mixes settings with its secrets, so it is held to a higher bar than a list.
bool could_be_secret(const std::string& value, bool from_dotenv) {
  const std::string folded = lower_case(match::fold(value));
  const bool is_number = folded.find_first_not_of("0123456789") == std::string_view::npos;
  return folded.size() >= (from_dotenv || is_number ? 6 : 4) && !std::ranges::contains(common_values, folded);
}

ValueFile parse_value_file(const std::string& text, const std::string& path) {
  const bool dotenv = is_dotenv(path, text);
  ValueFile file;
  size_t line = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view start = rest;
    std::string value = dotenv ? take_dotenv_value(rest) : take_listed_value(rest);
    if (could_be_secret(value, dotenv)) {
      file.values.push_back(std::move(value));
    } else if (!value.empty()) {
      file.skipped_lines.push_back(line);
    }
    rest.remove_prefix(std::min(first_line(rest).size() + 1, rest.size()));
    line += std::ranges::count(start.substr(0, start.size() - rest.size()), '\n');
  }
  return file;
}

}  // namespace

ValueFile read_value_file(const std::string& path) {
  const Fd fd = open_value_file(path);
  const auto parse = [&] {
    const ValueFile file = parse_value_file(read_text(fd, path), path);
    std::string encoded;
    nlohmann::json::to_cbor(nlohmann::json::array({file.values, file.skipped_lines}), encoded);
    return encoded;
  };
  const auto parsed = nlohmann::json::from_cbor(run_unprivileged(service_account(), parse, fd.get()));
  return {parsed.at(0), parsed.at(1)};
}

}  // namespace papc::policy
