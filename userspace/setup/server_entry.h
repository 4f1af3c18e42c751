// The servers in an MCP client's configuration, and where in its text each part is written.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace papc::setup {

struct Word {
  size_t begin = 0;
  size_t end = 0;                   // of a string only
  std::optional<std::string> text;  // absent for a value that is not a string
};

struct ServerEntry {
  enum class Args { absent, list, malformed };

  std::string name;
  std::string project;  // in ~/.claude.json, the directory that it is listed under
  std::optional<Word> command;
  Args args_are = Args::absent;
  size_t args_begin = 0;
  std::vector<Word> args;
  std::map<std::string, std::string, std::less<>> settings;  // its strings and booleans, by key
  // Where a list of arguments goes if there is none, and the text that leads up to its '['.
  size_t new_args_at = 0;
  std::string new_args_lead;
};

// `text` has no byte order mark. These throw "file:line:column: cause" for a syntax error.
std::vector<ServerEntry> read_json_entries(std::string_view text, const std::string& file);
std::vector<ServerEntry> read_toml_entries(std::string_view text, const std::string& file);

// If only blanks precede `offset` on its line: the line break before them, and those blanks. Otherwise " ".
std::string_view spacing_before(std::string_view text, size_t offset);

}  // namespace papc::setup
