#include "mcp/message.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "mcp/json_text.h"

namespace papc::mcp {
namespace {

namespace json = simdjson::ondemand;

// What a value is to the protocol.
enum class Role { other, envelope, params, result, error, meta, task, task_result, task_error };

Role role_of(Role parent, std::string_view key) {
  if (parent == Role::envelope)
    return key == "params" ? Role::params : key == "result" ? Role::result : key == "error" ? Role::error : Role::other;
  if (parent == Role::result && key == "task") return Role::task;
  if (parent != Role::params && parent != Role::result) return Role::other;
  if (key == "result") return Role::task_result;
  if (key == "error") return Role::task_error;
  return key == "_meta" ? Role::meta : Role::other;
}

// The _meta keys that the protocol puts in every request. The client program fills them in.
bool is_protocol_metadata(std::string_view key) {
  return key == "progressToken" || key == "io.modelcontextprotocol/protocolVersion" ||
         key == "io.modelcontextprotocol/clientCapabilities" || key == "io.modelcontextprotocol/clientInfo" ||
         key == "io.modelcontextprotocol/logLevel";
}

void note_task_state(Message& message, std::string_view key, std::string_view text) {
  if (key == "taskId") message.task = text;
  if (key == "status" && text.starts_with('"')) message.task_status = text;
  if (key == "statusMessage") message.status_message = text;
}

// `outcome` has the members of the "result" or "error" within the message's own result or params.
void note_task_outcome(Message& message, const Message& outcome) {
  if (!has_terminal_status(message)) {
    message.has_task_outcome = false;
    return;
  }
  message.failed |= outcome.failed || unquote(message.task_status) == "failed";
  if (!message.has_task_outcome) return;
  message.content = outcome.content;
  message.structured = outcome.structured;
  message.error_text = outcome.error_text;
}

void note(Message& message, Role role, std::string_view key, std::string_view text) {
  const bool is_string = text.starts_with('"');
  const bool is_object = text.starts_with('{');
  const bool is_number = text.front() == '-' || (text.front() >= '0' && text.front() <= '9');
  if (role == Role::envelope) {
    if (key == "id") {
      if (!is_string && text != "null" && !is_number) throw Error("its id is neither a string nor a number");
      message.id = text;
    } else if (key == "method") {
      if (!is_string || text.size() == 2) throw Error("its method is not a name");
      message.method = unquote(text);
    } else if (key != "jsonrpc") {
      message.has_payload |= !is_object || (key != "params" && key != "result");
      message.failed |= key == "error";
      if (key == "params") message.params = text;
      if (key == "result") message.result = text;
    }
  } else if (role == Role::task) {
    note_task_state(message, key, text);
    message.creates_task |= key == "taskId";
  } else if (role == Role::meta) {
    if (key == "progressToken") message.progress_token = text;
    if (key == "io.modelcontextprotocol/protocolVersion") message.version = text;
    if (key == "io.modelcontextprotocol/subscriptionId") message.subscription = text;
    if (key == "io.modelcontextprotocol/clientCapabilities") message.capabilities = text;
    message.has_payload |= !is_protocol_metadata(key);
  } else {
    message.has_payload |= key != "_meta" || !is_object;
    if (role == Role::params && key == "name" && is_string) message.name = unquote(text);
    if (role == Role::params && key == "requestId") message.cancelled = text;
    if (role == Role::result && key == "content" && text.starts_with('[')) message.content = text;
    if (role == Role::params && key == "arguments") message.arguments = text;
    if (role == Role::params && key == "progressToken") message.progress_token = text;
    if (role == Role::params && key == "uri" && is_string) message.uri = text;
    if (role != Role::error) note_task_state(message, key, text);
    if (role != Role::error && (key == "result" || key == "error")) message.has_task_outcome |= is_object;
    if (role == Role::result && key == "resultType" && is_string) message.creates_task |= unquote(text) == "task";
    if (role == Role::error && key == "code") message.error_code = text;
    if (role == Role::params && key == "task") message.wants_task = is_object;
    if (role == Role::params && (key == "inputResponses" || key == "requestState")) message.is_retry = true;
    if (role == Role::result && key == "structuredContent") message.structured = text;
    if (role == Role::result && key == "cacheScope") message.cache_scope = text;
    if (role == Role::result && key == "isError") message.failed |= text == "true";
    if (role == Role::error && key == "message" && is_string) message.error_text = text;
  }
}

// Go's parser matches keys in any letter case, where the long s is an s too. It would see another method or tool.
void refuse_other_case(std::string key, std::initializer_list<std::string_view> known) {
  if (std::ranges::contains(known, key)) return;
  constexpr std::string_view long_s = "ſ";
  for (size_t at = 0; key.size() < 32 && (at = key.find(long_s)) != std::string::npos;)
    key.replace(at, long_s.size(), "s");
  for (const std::string_view name : known) {
    if (std::ranges::equal(key, name, {}, [](unsigned char c) { return std::tolower(c); }))
      throw Error("a key differs from \"" + std::string(name) + "\" only in letter case");
  }
}

using Outline = std::span<const SyntaxCheck::Member>;

// Takes one message from the front of `outline`.
Message read_message(std::string_view line, Outline& outline) {
  Message message{.text = outline.front().value.of(line)};
  if (!message.text.starts_with('{')) throw Error("it is not a JSON-RPC message");
  std::array<Role, 4> roles{Role::envelope};  // of the latest value at each level
  int outcomes = 0;
  Message task_outcome;
  for (outline = outline.subspan(1); !outline.empty() && outline.front().level > 0; outline = outline.subspan(1)) {
    const auto& [level, written_key, value] = outline.front();
    const Role parent = roles.at(level - 1);
    roles.at(level) = Role::other;
    if (parent == Role::other) continue;
    const std::string key = unquote(written_key.of(line));
    if (parent == Role::envelope) refuse_other_case(key, {"id", "method", "params", "result", "error"});
    if (parent == Role::params) refuse_other_case(key, {"name", "arguments", "_meta"});
    outcomes += parent == Role::envelope && (key == "result" || key == "error") ? 1 : 0;
    roles.at(level) = role_of(parent, key);
    if (parent == Role::task_result || parent == Role::task_error) {
      note(task_outcome, parent == Role::task_result ? Role::result : Role::error, key, value.of(line));
    } else {
      note(message, parent, key, value.of(line));
    }
  }
  message.creates_task &= !message.task.empty();
  note_task_outcome(message, task_outcome);
  if (outcomes != (message.method.empty() ? 1 : 0)) throw Error("it must have exactly one of method, result and error");
  message.type = outcomes != 0        ? Message::Type::response
                 : message.id.empty() ? Message::Type::notification
                                      : Message::Type::request;
  return message;
}

void collect(json::value value, std::string_view pointer, std::vector<std::string>& found) {
  std::string_view token = value.raw_json_token();
  token = token.substr(0, token.find_last_not_of(" \t") + 1);
  if (pointer.empty()) {
    if (token.starts_with('"')) found.push_back(unquote(token));
    return;
  }
  const std::string_view step = pointer.substr(0, pointer.find('/', 1));
  if (token == "[") {
    size_t index = 0;
    for (json::value element : value.get_array()) {
      if (step == "/*" || step.substr(1) == std::to_string(index++))
        collect(element, pointer.substr(step.size()), found);
    }
  } else if (token == "{") {
    for (auto field : value.get_object()) {
      std::string key = "/";
      for (const char c : std::string_view(field.unescaped_key()))
        key += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
      if (key == step) collect(field.value(), pointer.substr(step.size()), found);
    }
  }
}

}  // namespace

struct Inspector::Parser : json::parser {};

Inspector::Inspector() : parser_(std::make_unique<Parser>()) {}
Inspector::~Inspector() = default;

void Inspector::shrink() {
  parser_ = std::make_unique<Parser>();
  syntax_ = SyntaxCheck();
}

Inspection Inspector::inspect(const Line& line) {
  syntax_.restart();
  return inspect(line, syntax_);
}

Inspection Inspector::inspect(const Line& line, SyntaxCheck& begun) {
  if (line.too_long)
    return {.fault = "it is longer than the limit of " + std::to_string(max_message_bytes >> 20) + " MiB"};
  begun.finish(line.text);
  if (!begun.fault().empty()) return {.fault = begun.fault()};
  if (begun.outline().empty()) return {.fault = "the batch is empty"};
  Inspection found{.batch = line.text[line.text.find_first_not_of(" \t")] == '['};
  try {
    for (Outline rest = begun.outline(); !rest.empty();) found.messages.push_back(read_message(line.text, rest));
  } catch (const Error& error) {
    return {.fault = error.what()};
  }
  return found;
}

std::optional<OwnedMessage> Inspector::own(std::string text) {
  const size_t size = text.size();
  auto bytes = std::make_unique<std::string>(std::move(text.append(line_padding, '\n')));
  Inspection found = inspect({std::string_view(*bytes).substr(0, size)});
  if (!found.fault.empty() || found.batch) return {};
  return OwnedMessage{std::move(bytes), std::move(found.messages.front())};
}

std::vector<std::string> Inspector::strings_at(std::string_view json, std::string_view pointer) {
  std::vector<std::string> found;
  if (!json.starts_with('{')) return found;
  json::document document = parser_->iterate(json.data(), json.size(), json.size() + line_padding);
  collect(document.get_value(), pointer, found);
  return found;
}

bool has_terminal_status(const Message& message) {
  if (message.task.empty() || message.task_status.empty()) return false;
  const std::string status = unquote(message.task_status);
  return status == "completed" || status == "failed" || status == "cancelled";
}

// JavaScript answers the id 2^53+1 as 2^53, so numbers are compared as it holds them.
std::string id_key(std::string_view id) {
  if (id.starts_with('"')) return "s" + unquote(id);
  double number = 0;
  if (std::from_chars(id.data(), id.data() + id.size(), number).ec != std::errc{}) return "?";
  if (number == 0) number = 0;  // it answers -0 as 0
  return "n" + std::string(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace papc::mcp
