#include <fmt/format.h>

#include "cli/requests.h"

namespace papc::cli {

int conversation_list(const Common& common) {
  constexpr const char* row = "{:<24} {:<12} {:<24} {}\n";
  if (!common.json) fmt::print(row, "CONVERSATION", "USER", "LABEL", "SERVERS");
  return ask(common, {{"command", "conversation list"}}, [&](const nlohmann::json& conversation) {
    fmt::print(row, conversation.at("conversation").get<std::string>(), user_name(conversation.at("uid")),
               label_text(conversation.at("label")),
               fmt::join(conversation.at("servers").get<std::vector<std::string>>(), ", "));
  });
}

int conversation_end(const Common& common, const ConversationName& conversation) {
  return ask(common, request_about("conversation end", conversation), [&](const nlohmann::json& ended) {
    fmt::print(
        "Ended the conversation \"{}\", labelled {}, and its {} running server(s).\n"
        "Clear the chat before going on: the model still has what it was shown.\n",
        conversation.name, label_text(ended.at("label")), ended.at("ended_servers").get<int>());
  });
}

}  // namespace papc::cli
