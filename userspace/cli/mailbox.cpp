// `papc mailbox`: an MCP stdio server for messages between agents. The daemon mediates and keeps them.
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/sealed_file.h"
#include "cli/requests.h"
#include "mcp/compose.h"
#include "mcp/json_text.h"
#include "mcp/salvage.h"

namespace papc::cli {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 5> revisions{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                                    "2024-11-05"};
constexpr std::string_view tools =
    R"("tools":[)"
    R"({"name":"send","description":"Send a message to another agent.","inputSchema":{"type":"object","properties":{)"
    R"("to":{"type":"string","description":"The principal that the agent acts for"},"text":{"type":"string"}},"required":["to","text"]}},)"
    R"({"name":"receive","description":"Take the messages that are waiting for this agent, oldest first.","inputSchema":{"type":"object"}}])";
constexpr std::string_view uncached = R"(,"ttlMs":0,"cacheScope":"private")";

class Mailbox {
 public:
  Mailbox(const Common& common, const Agent& agent) : common_(common), agent_(agent) {}

  std::string answer(const mcp::Line& line) {
    const mcp::Inspection found = inspector_.inspect(line);
    if (!found.fault.empty()) {
      mcp::Salvage salvage = line.too_long.value_or(mcp::Salvage());
      salvage.feed(line.text);
      const std::string id = salvage.has_method() ? salvage.id() : "";
      return mcp::error_response(id, id.empty() ? mcp::ErrorCode::parse : mcp::ErrorCode::invalid_request,
                                 "papc cannot read this message: " + found.fault);
    }
    std::string answers;
    for (const mcp::Message& message : found.messages) {
      if (message.type == mcp::Message::Type::request) answers += (answers.empty() ? "" : ",") + answer(message);
    }
    return found.batch && !answers.empty() ? "[" + answers + "]" : answers;
  }

 private:
  // Returns an error response if the request's id or per-request metadata is invalid.
  static std::optional<std::string> validate_request(const mcp::Message& request) {
    if (request.id == "null")
      return mcp::error_response("", mcp::ErrorCode::invalid_request, "a request's id must be a string or a number");
    if (request.version.empty()) return {};
    const bool is_string = request.version.starts_with('"');
    if (const std::string version = is_string ? mcp::unquote(request.version) : "";
        is_string && !std::ranges::contains(revisions, version)) {
      return mcp::error_response(request.id, mcp::ErrorCode::unsupported_version, "Unsupported protocol version",
                                 json{{"supported", revisions}, {"requested", version}}.dump());
    }
    if (is_string && request.capabilities.starts_with('{')) return {};
    return mcp::error_response(request.id, mcp::ErrorCode::invalid_params,
                               "_meta must give protocolVersion as a string and clientCapabilities as an object");
  }

  std::string answer(const mcp::Message& request) {
    if (auto error = validate_request(request)) return std::move(*error);
    const mcp::Pending pending(request);
    const std::string cache(pending.stateless ? uncached : "");
    if (request.method == "ping") return pending.result("");
    if (request.method == "tools/list") return pending.result(std::string(tools) + cache);
    if (request.method == "server/discover")
      return pending.result(R"("capabilities":{"tools":{}},"supportedVersions":)" + json(revisions).dump() + cache);
    if (request.method == "initialize") {
      const auto wanted = inspector_.strings_at(request.params, "/protocolVersion");
      const bool is_known =
          !wanted.empty() && std::find(revisions.begin() + 1, revisions.end(), wanted.front()) != revisions.end();
      return pending.result(fmt::format(
          R"("protocolVersion":"{}","capabilities":{{"tools":{{}}}},"serverInfo":{{"name":"papc-mailbox","version":"{}"}})",
          is_known ? wanted.front() : revisions[1], PAPC_VERSION));
    }
    if (request.method != "tools/call")
      return mcp::error_response(request.id, mcp::ErrorCode::no_method, "the mailbox has only tools");
    try {
      if (request.name == "send") return send(pending, request);
      if (request.name == "receive") return receive(pending);
    } catch (const Error& error) {
      return pending.refusal(std::string("papc: ") + error.what());
    }
    return mcp::error_response(request.id, mcp::ErrorCode::invalid_params, "the mailbox's tools are send and receive");
  }

  json request_for(const char* command) const {
    json request{{"command", command}, {"principal", agent_.principal}, {"conversation", agent_.conversation}};
    add_client_fields(request, agent_);
    return request;
  }

  std::string send(const mcp::Pending& pending, const mcp::Message& call) {
    const auto to = inspector_.strings_at(call.arguments, "/to");
    const auto text = inspector_.strings_at(call.arguments, "/text");
    if (to.empty() || text.empty()) throw Error("send needs the strings \"to\" and \"text\"");
    json request = request_for("mailbox send");
    request["to"] = to.front().substr(0, NAME_MAX);
    const json outcome = answers(common_, request, {seal_bytes(text.front()).get()}).at(0);
    const std::string report = outcome.at("report");
    return outcome.at("delivered") ? pending.tool_result(report.empty() ? "Sent." : "Sent. " + report, false)
                                   : pending.refusal(report);
  }

  std::string receive(const mcp::Pending& pending) {
    json letters = json::array();
    for (const json& outcome : answers(common_, request_for("mailbox receive"))) {
      letters.push_back({{"from", outcome.at("from")}, {"text", outcome.at("text")}});
      if (const std::string report = outcome.at("report"); !report.empty()) letters.back()["report"] = report;
    }
    const json messages{{"messages", letters}};
    const json content{{{"type", "text"}, {"text", messages.dump()}}};
    return pending.result(fmt::format(R"("content":{},"structuredContent":{})", content.dump(), messages.dump()));
  }

  const Common& common_;
  const Agent& agent_;
  mcp::Inspector inspector_;
};

}  // namespace

int mailbox(const Common& common, const Agent& agent) {
  Mailbox server(common, agent);
  mcp::LineReader reader;
  for (ssize_t size = 1; size > 0;) {
    const std::span<char> room = reader.room();
    size = check(TEMP_FAILURE_RETRY(read(STDIN_FILENO, room.data(), room.size())), "read the client's messages");
    size > 0 ? reader.filled(size) : reader.finish();
    while (const auto line = reader.next()) {
      const std::string answer = line->text.empty() && !line->too_long ? "" : server.answer(*line);
      if (!answer.empty() && !write_all(STDOUT_FILENO, answer + "\n")) return 1;
    }
  }
  return 0;
}

}  // namespace papc::cli
