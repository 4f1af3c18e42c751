#include "cli/requests.h"

#include <fmt/format.h>
#include <pwd.h>

#include "base/error.h"
#include "base/text.h"

namespace papc::cli {

std::vector<nlohmann::json> answers(const Common& common, const nlohmann::json& request, std::vector<int> fds) {
  Client client(common.socket);
  client.request(request, std::move(fds));
  std::vector<nlohmann::json> objects;
  while (!client.receive([&](const nlohmann::json& object) { objects.push_back(object); })) {
  }
  return objects;
}

nlohmann::json request_about(const std::string& command, const ConversationName& conversation) {
  nlohmann::json request{{"command", command}, {"conversation", conversation.name}};
  if (!conversation.user.empty()) request["uid"] = uid_of(conversation.user);
  return request;
}

std::string user_name(uid_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? user->pw_name : std::to_string(uid);
}

int ask(const Common& common, const nlohmann::json& request, const Client::Printer& print) {
  Client client(common.socket);
  client.request(request);
  for (;;) {
    const auto status = client.receive(
        [&](const nlohmann::json& object) { common.json ? fmt::print("{}\n", object.dump()) : print(object); });
    if (status) return *status;
  }
}

uint32_t uid_of(const std::string& user) {
  if (const passwd* account = getpwnam(user.c_str())) return account->pw_uid;
  const auto uid = static_cast<uint32_t>(to_number(user));
  if (std::to_string(uid) != user) throw Error("there is no user " + printable(user), "Give a name or a numeric id");
  return uid;
}

std::string label_text(const nlohmann::json& owners) {
  return fmt::format("[{}]", fmt::join(owners.get<std::vector<std::string>>(), ", "));
}

}  // namespace papc::cli
