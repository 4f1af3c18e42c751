#include <fmt/format.h>

#include "cli/requests.h"
#include "policy/duration.h"

namespace papc::cli {
namespace {

using nlohmann::json;

std::string change_of(const json& term) {
  return term.at("kind") == "grant" ? "granted " + term.at("owner").get<std::string>()
                                    : "lost " + label_text(term.at("lost"));
}

std::string end_of(const json& term) {
  return term.at("until").is_null() ? "the end" : term.at("until").get<std::string>();
}

}  // namespace

int lease_list(const Common& common) {
  constexpr const char* row = "{:<20} {:<12} {:<28} {:<21} {}\n";
  if (!common.json) fmt::print(row, "CONVERSATION", "USER", "CHANGE", "UNTIL", "CAUSE");
  return ask(common, {{"command", "lease list"}}, [&](const json& term) {
    fmt::print(row, term.at("conversation").get<std::string>(), user_name(term.at("uid")), change_of(term),
               end_of(term), term.at("cause").get<std::string>());
  });
}

int lease_restore(const Common& common, const ConversationName& conversation) {
  return ask(common, request_about("lease restore", conversation),
             [&](const json& term) { fmt::print("Undone for \"{}\": {}.\n", conversation.name, change_of(term)); });
}

int grant(const Common& common, const ConversationName& conversation, const std::vector<std::string>& owners,
          const std::string& duration) {
  json request = request_about("grant", conversation);
  request["owners"] = owners;
  request["seconds"] = parse_duration(duration).count();
  return ask(common, request, [&](const json& term) {
    fmt::print("The conversation \"{}\" of {} is {} until {}.\n", conversation.name, user_name(term.at("uid")),
               change_of(term), end_of(term));
  });
}

}  // namespace papc::cli
