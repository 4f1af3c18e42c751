// What the commands that ask the daemon share.
#pragma once

#include "cli/commands.h"
#include "client/client.h"

namespace papc::cli {

// Makes a request, and returns the objects of the answer.
std::vector<nlohmann::json> answers(const Common& common, const nlohmann::json& request, std::vector<int> fds = {});
// Makes a request, and prints each object of the answer as JSON or through `print`.
int ask(const Common& common, const nlohmann::json& request, const Client::Printer& print);

// The id of a user given by name or number.
uint32_t uid_of(const std::string& user);

nlohmann::json request_about(const std::string& command, const ConversationName& conversation);
std::string user_name(uid_t uid);
// "[finance, hr]", or "[]".
std::string label_text(const nlohmann::json& owners);

}  // namespace papc::cli
