// What papc reads of HTTP: heads and bodies, event streams, mirrored headers, token files, URLs and the table of
// sockets. The first byte chooses among them, and the second is the size of the pieces in which the rest arrives.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "fuzz.h"
#include "http/body.h"
#include "http/client/event_reader.h"
#include "http/client/listener.h"
#include "http/mcp_header_mapper.h"
#include "http/server/request_parser.h"
#include "http/server/tokens.h"

namespace papc::http {
namespace {

using fuzz::require;

// The whole messages that come before any fault.
std::vector<std::string> read_http(std::string_view bytes, size_t chunk_size) {
  std::vector<std::string> found;
  std::string body;
  RequestParser parser([&](std::string_view more) { body += more; });
  try {
    for (size_t at = 0; at < bytes.size(); at += chunk_size) {
      for (auto step = parser.parse(bytes.substr(at, chunk_size)); step != RequestParser::Step::incomplete;
           step = parser.parse()) {
        if (step != RequestParser::Step::end) continue;
        std::string& message = found.emplace_back(parser.head().target + std::exchange(body, {}));
        for (const auto& [name, value] : parser.head().fields) {
          require(value.find_first_of("\r\n") == std::string::npos, "a field is one line");
          message.append(name).append(value);
        }
      }
    }
  } catch (const Error&) {
    return found;
  }
  return found;
}

std::vector<std::string> read_events(std::string_view bytes, size_t chunk_size) {
  std::vector<std::string> found;
  EventReader reader;
  for (size_t at = 0; at < bytes.size(); at += chunk_size)
    reader.feed(bytes.substr(at, chunk_size), [&](std::string data) { found.push_back(std::move(data)); });
  found.push_back(format_field("Last-Event-ID", reader.last_id()));
  return found;
}

void check_parts(std::string_view json) {
  const auto whole = nlohmann::json::parse(json, nullptr, false);
  size_t index = 0;
  for (const Part& part : split_json(json)) {
    if (whole.is_discarded()) continue;  // half of a surrogate pair, or a number out of range
    require(nlohmann::json::parse(part.json) == (whole.is_array() ? whole.at(index++) : whole.at(part.key)),
            "a part is what another parser finds there");
  }
}

// A batch lets one input teach the mirror and then call on it.
void read_body(std::string_view bytes) {
  std::string body(bytes);
  mcp::Inspector inspector;
  const mcp::Inspection found = inspect_body(inspector, body);
  if (!found.fault.empty()) return;
  const auto as_sent = nlohmann::json::parse(bytes, nullptr, false);
  const auto as_relayed = nlohmann::json::parse(body, nullptr, false);
  require(as_sent.is_discarded() ? as_relayed.is_discarded() : as_sent == as_relayed, "one line means the same");
  McpHeaderMapper header_mapper;
  for (const mcp::Message& message : found.messages) {
    require(message.text.find_first_of("\r\n") == std::string_view::npos, "a message is one line");
    for (const std::string_view json : {message.text, message.params, message.result}) check_parts(json);
    if (const auto response = skim_response(message.text)) {
      require(is_response(message) && response->id == message.id, "skimming finds the id");
      require(find_member(response->result, "_meta") == find_member(message.result, "_meta"),
              "skimming finds the result");
    }
    get_error_code(message);
    find_meta_member(message, "subscriptionId");
    header_mapper.update_tools(message.result);
    const std::string fields = header_mapper.format_headers(message);
    RequestParser parser([](std::string_view) {});
    const std::string head = "POST / HTTP/1.1\r\n" + fields + "\r\n";
    require(parser.parse(head) == RequestParser::Step::head && parser.buffered_bytes() == 0,
            "mirrored headers are one head");
    if (std::ssize(parser.head().fields) == std::ranges::count(fields, '\n'))
      require(header_mapper.find_mismatch(parser.head(), message).empty(), "mirrored headers match their body");
  }
}

void read_settings(std::string_view text) {
  parse_listeners(text);
  for (const auto& parse : std::initializer_list<std::function<void()>>{
           [&] { Tokens(std::string(text), "file"); }, [&] { Address::parse(text).text(); },
           [&] { require(Address::of(LocalUrl::parse(text).host)->is_loopback(), "a URL is on loopback"); }}) {
    try {
      parse();
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace papc::http

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace papc::http;
  papc::fuzz::Input input{papc::fuzz::as_text(data, size)};
  const uint64_t kind = input.number() % 5;
  const size_t chunk_size = input.number() + 1;
  const std::string_view bytes = input.rest;
  if (kind < 2) {
    require(read_http(bytes, chunk_size) == read_http(bytes, size), "cuts change no message");
  } else if (kind == 2) {
    require(read_events(bytes, chunk_size) == read_events(bytes, size), "cuts change no event");
  } else {
    kind == 3 ? read_body(bytes) : read_settings(bytes);
  }
  return 0;
}
