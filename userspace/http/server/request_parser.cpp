#include "http/server/request_parser.h"

#include <boost/beast/http/basic_parser.hpp>

#include "base/error.h"
#include "base/text.h"

namespace papc::http {

// Parses one request.
class RequestParser::BeastParser final : public boost::beast::http::basic_parser<true> {
 public:
  BeastParser(Head& head, const OnBody& on_body) : head_(head), on_body_(on_body) {
    head_ = {};
    header_limit(max_head_bytes);
    body_limit(UINT64_MAX);
  }

  // Removes the parsed prefix from `bytes`. Returns false if it needs more input.
  bool consume(std::string_view& bytes) {
    ErrorCode error;
    bytes.remove_prefix(put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
    if (error && error != boost::beast::http::error::need_more) throw Error("it is not valid HTTP: " + error.message());
    return !error;
  }

 private:
  using ErrorCode = boost::beast::error_code;
  using Text = boost::beast::string_view;

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int version, ErrorCode&) override {
    head_.method = method;
    head_.target = target;
    head_.is_1_1 = version == 11;
  }
  void on_field_impl(boost::beast::http::field, Text name, Text value, ErrorCode&) override {
    if (!is_header_done()) head_.add_field(name, value);  // a trailer arrives after authentication, so it is ignored
  }
  void on_header_impl(ErrorCode& error) override {
    // Implementations disagree on where a body in any other transfer coding ends.
    if (head_.fields.contains("transfer-encoding") && lower_case(head_.field("transfer-encoding")) != "chunked")
      error = boost::beast::http::error::bad_transfer_encoding;
    head_.keep_alive = keep_alive();
    head_.length = content_length().value_or(0);
  }
  size_t on_body_impl(Text body, ErrorCode&) override {
    on_body_(body);
    return body.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text body, ErrorCode& error) override { return on_body_impl(body, error); }
  void on_response_impl(int, Text, int, ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, ErrorCode&) override {}
  void on_chunk_header_impl(uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}

  Head& head_;
  const OnBody& on_body_;
};

RequestParser::RequestParser(OnBody on_body) : on_body_(std::move(on_body)) {}
RequestParser::~RequestParser() = default;

RequestParser::Step RequestParser::parse(std::string_view bytes) {
  const bool is_buffered = !buffer_.empty();
  if (is_buffered) bytes = buffer_.append(bytes);
  const Step step = advance(bytes);
  is_buffered ? buffer_.erase(0, buffer_.size() - bytes.size()) : buffer_.assign(bytes);
  if (step == Step::incomplete && buffer_.size() > max_head_bytes) throw Error("it has a line that does not end");
  return step;
}

RequestParser::Step RequestParser::advance(std::string_view& bytes) {
  if (!parser_) {
    // Some clients send CRLF after a body.
    bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
    if (bytes.empty()) return Step::incomplete;
    parser_ = std::make_unique<BeastParser>(head_, on_body_);
  }
  const bool had_head = parser_->is_header_done();
  while (!parser_->is_done()) {
    if (bytes.empty() || !parser_->consume(bytes)) return Step::incomplete;
    if (!had_head && parser_->is_header_done()) return Step::head;
  }
  parser_.reset();
  return Step::end;
}

}  // namespace papc::http
