#include <fmt/core.h>

#include "cli/requests.h"

namespace papc::cli {

int policy_reload(const Common& common) {
  return ask(common, {{"command", "policy reload"}}, [](const nlohmann::json& outcome) {
    for (const std::string warning : outcome.at("warnings")) fmt::print(stderr, "warning: {}\n", warning);
    for (const char* impact : {"ended", "renewed"}) {
      for (const nlohmann::json& server : outcome.at(impact)) {
        const auto text = [&](const char* key) { return server.at(key).get<std::string>(); };
        fmt::print("{} {}/{}/{} of {}: {}\n", impact, text("conversation"), text("principal"), text("server"),
                   user_name(server.at("uid")), text("reason"));
      }
    }
    fmt::print("{} is reloaded: {} server(s) ended, {} renewed\n", outcome.at("policy").get<std::string>(),
               outcome.at("ended").size(), outcome.at("renewed").size());
  });
}

}  // namespace papc::cli
