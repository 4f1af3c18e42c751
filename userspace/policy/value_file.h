// The files that "values_from" names: one value a line, or dotenv.
#pragma once

#include <string>
#include <vector>

namespace papc::policy {

struct ValueFile {
  std::vector<std::string> values;
  std::vector<size_t> skipped_lines;  // whose values are too short or too common to be secrets
};

// Throws if it cannot be read as text. Root opens it with the rights of the users who control `path`, and parses it in
// an unprivileged process.
ValueFile read_value_file(const std::string& path);

}  // namespace papc::policy
