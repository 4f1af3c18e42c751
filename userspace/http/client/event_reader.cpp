#include "http/client/event_reader.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "http/body.h"
#include "http/head.h"

namespace papc::http {

void EventReader::feed(std::string_view bytes, const OnMessage& on_message) {
  size_t newline = bytes.find('\n');
  for (size_t at = 0; at < bytes.size();) {
    if (std::exchange(after_return_, false) && bytes[at] == '\n') ++at;
    if (newline < at) newline = bytes.find('\n', at);
    const size_t end = std::min({bytes.substr(0, newline).find('\r', at), newline, bytes.size()});
    line_.append(bytes.substr(at, end - at));
    if (line_.size() + data_.size() > mcp::max_message_bytes) throw Error(describe_size_limit());
    if (end == bytes.size()) return;
    after_return_ = bytes[end] == '\r';
    at = end + 1;
    handle_line(on_message);
  }
}

void EventReader::handle_line(const OnMessage& on_message) {
  std::string line = std::exchange(line_, {});
  if (std::exchange(at_start_, false)) drop_byte_order_mark(line);
  if (line.empty()) {
    last_id_ = id_;
    const std::string type = std::exchange(type_, {});
    std::string data = std::exchange(data_, {});
    if ((type.empty() || type == "message") && !trim_whitespace(data).empty()) on_message(std::move(data));
    return;
  }
  const std::string name = line.substr(0, line.find(':'));
  line.erase(0, name.size() + 1 + (line.size() > name.size() && line[name.size() + 1] == ' ' ? 1 : 0));
  if (name == "data") {
    data_.empty() ? data_ = std::move(line) : data_.append("\n").append(line);
  } else if (name == "event") {
    type_ = line;
  } else if (name == "id" && !line.contains('\0')) {
    id_ = line;
  } else if (name == "retry" && !line.empty() && line.size() < 10 &&
             line.find_first_not_of("0123456789") == std::string::npos) {
    retry_ = std::chrono::milliseconds(to_number(line));
  }
}

void EventReader::restart() {
  for (std::string* text : {&line_, &data_, &type_}) text->clear();
  id_ = last_id_;
  at_start_ = true;
  after_return_ = false;
}

}  // namespace papc::http
