#include <fmt/core.h>

#include "base/sealed_file.h"
#include "cli/requests.h"

namespace papc::cli {

int mediate(const Common& common, const Agent& agent, const std::string& recipient) {
  const Fd text = seal_bytes(read_all(STDIN_FILENO));
  const nlohmann::json request{{"command", "mediate"},
                               {"principal", agent.principal},
                               {"conversation", agent.conversation},
                               {"to", recipient.empty() ? "external" : recipient},
                               {"named", !recipient.empty()}};
  const nlohmann::json outcome = answers(common, request, {text.get()}).at(0);
  const std::string report = outcome.at("report");
  if (common.json) {
    fmt::print("{}\n", outcome.dump());
  } else {
    const std::string shown = outcome.at("text");
    fmt::print("{}{}", shown, report.empty() || shown.empty() || shown.ends_with('\n') ? "" : "\n");
    if (!report.empty()) fmt::print(stderr, "{}\n", report);
  }
  return outcome.at("delivered") ? 0 : 1;
}

}  // namespace papc::cli
