// An incremental HTTP/1.1 request parser. It keeps Boost.Beast's headers out of other files.
#pragma once

#include <functional>
#include <memory>

#include "http/head.h"

namespace papc::http {

// Parses consecutive requests from input that may be split at any byte.
class RequestParser {
 public:
  enum class Step { incomplete, head, end };
  using OnBody = std::function<void(std::string_view)>;

  explicit RequestParser(OnBody on_body);
  ~RequestParser();

  // Parses up to the next step, and buffers the unconsumed input. Throws if the input is not valid HTTP.
  Step parse(std::string_view bytes = {});
  // Buffers `bytes` without parsing them.
  void append(std::string_view bytes) { buffer_.append(bytes); }
  size_t buffered_bytes() const { return buffer_.size(); }
  // Valid from Step::head until parse() is called after Step::end.
  const Head& head() const { return head_; }

 private:
  class BeastParser;

  Step advance(std::string_view& bytes);

  OnBody on_body_;
  Head head_;
  std::string buffer_;
  std::unique_ptr<BeastParser> parser_;
};

}  // namespace papc::http
