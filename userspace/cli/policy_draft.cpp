#include <fmt/core.h>

#include "analysis/draft.h"
#include "cli/moment.h"
#include "cli/requests.h"
#include "report/parse.h"

namespace papc::cli {

int policy_draft(const Common& common, const std::string& file, const std::string& since) {
  Draft draft(file.empty() ? answers(common, {{"command", "status"}}).at(0).at("policy").get<std::string>() : file);
  nlohmann::json request{{"command", "audit log"}, {"objected_to", true}};
  if (!since.empty()) request["since"] = parse_moment(since);
  const int status = ask(common, request, [&](const nlohmann::json& record) {
    const report::Entry entry = report::parse_entry(record);
    if (entry.kind == "reload") return;
    const std::string& object = !entry.recipient.empty() ? entry.recipient
                                : !entry.target.empty()  ? entry.target
                                                         : entry.object;
    draft.add({entry.kind, entry.operation, object, entry.reason, entry.principal, entry.server, entry.label,
               entry.object_label, entry.count, home_of(entry.uid)});
  });
  if (status == 0) fmt::print("{}", draft.text());
  return status;
}

}  // namespace papc::cli
