// Checks that a line can be read in only one way, and finds the few parts of it that the relay acts on.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mcp/line_reader.h"
#include "mcp/syntax.h"

namespace papc::mcp {

// The views are raw JSON within the line, and empty where the message has no such part.
struct Message {
  enum class Type { request, notification, response };

  Type type = Type::notification;
  std::string_view text;
  std::string_view id;
  std::string method;
  std::string name;            // of the tool or prompt
  std::string_view cancelled;  // params.requestId
  std::string_view params;
  std::string_view result;
  std::string_view arguments;       // params.arguments
  std::string_view uri;             // params.uri
  std::string_view progress_token;  // in params or its _meta
  std::string_view task;            // params.taskId, result.taskId or result.task.taskId
  std::string_view version;         // the revision that a stateless request names
  std::string_view capabilities;    // the client's, likewise
  std::string_view structured;      // result.structuredContent
  std::string_view content;         // result.content
  std::string_view cache_scope;     // result.cacheScope
  std::string_view error_text;      // error.message
  std::string_view subscription;    // the id of the subscriptions/listen that a notification belongs to
  std::string_view error_code;      // error.code
  std::string_view task_status;     // the status beside `task`
  std::string_view status_message;  // the statusMessage beside `task`
  bool creates_task = false;        // it is a result that stands for a task
  // A task's state holds its final result or error, which `content`, `structured` and `error_text` then refer to.
  bool has_task_outcome = false;
  bool wants_task = false;   // it is to be answered with a task
  bool is_retry = false;     // it answers a result that asked for input
  bool failed = false;       // an error, a result with isError, or a failed task
  bool has_payload = false;  // params or result hold more than the protocol's own metadata
};

struct Inspection {
  std::vector<Message> messages;
  bool batch = false;
  std::string fault;  // why the line may not be relayed
};

// A message with its own copy of its bytes.
struct OwnedMessage {
  std::unique_ptr<std::string> bytes;
  Message message;
};

class Inspector {
 public:
  Inspector();
  ~Inspector();

  Inspection inspect(const Line& line);
  // The same, where `begun` may have been given the start of the line.
  static Inspection inspect(const Line& line, SyntaxCheck& begun);
  // None unless `text` is one message that may be relayed.
  std::optional<OwnedMessage> own(std::string text);
  // The strings at a JSON pointer, where a step of "*" is every element. `json` is part of an inspected line.
  std::vector<std::string> strings_at(std::string_view json, std::string_view pointer);
  // Gives back the memory that a large message took.
  void shrink();

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  SyntaxCheck syntax_;
};

// Whether `message` gives a task's status as completed, failed or cancelled.
bool has_terminal_status(const Message& message);

// Equal for two spellings of one id.
std::string id_key(std::string_view id);

}  // namespace papc::mcp
