// What a server has said of its tools.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace papc::mcp {

class Catalogue {
 public:
  struct Entry {
    std::set<std::string> argument_names;  // at any depth
    bool has_argument_names = false;       // a clean server has listed the tool
    std::string output_schema;
  };

  // Takes the result of tools/list. The names of arguments are taken only from a server that is `clean`.
  void learn(std::string_view result, bool clean);
  const Entry& at(const std::string& tool) const;

 private:
  std::map<std::string, Entry> tools_;
};

}  // namespace papc::mcp
