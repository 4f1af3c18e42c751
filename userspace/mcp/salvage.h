// Finds the ids in a line that is too long or too broken to parse, so that whoever waits for it gets an error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace papc::mcp {

class Salvage {
 public:
  // What could be made out of one message.
  struct Part {
    std::string id;  // as it is written, if it looks like a string or a number. It may not be JSON
    bool has_method = false;
    bool has_outcome = false;  // a result or an error
    bool follows_text = false;

    // Empty unless it is a plain string or integer, which can go into an answer.
    std::string plain_id() const;
  };

  void feed(std::string_view bytes);

  // One for each message, if the line is a batch.
  std::vector<Part> parts() const;
  // Whether other text stands around them, as when a server logs a message.
  bool is_embedded() const { return is_embedded_; }
  // Of a line that is no batch. The id is plain.
  std::string id() const { return is_batch_ || parts().empty() ? "" : parts().back().plain_id(); }
  bool has_method() const { return !parts().empty() && parts().back().has_method; }

 private:
  void end_member();

  std::vector<Part> parts_;
  std::string member_;  // the start of the message's current member, without blanks
  size_t depth_ = 0;
  bool is_batch_ = false;
  bool is_embedded_ = false;
  bool has_opened_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace papc::mcp
