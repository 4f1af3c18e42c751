#include <fmt/core.h>

#include "base/error.h"
#include "cli/moment.h"
#include "cli/requests.h"
#include "report/output.h"
#include "report/page.h"
#include "report/parse.h"

namespace papc::cli {
namespace {

// Retention can remove a record after the log was read. The page then shows the command in place of the chain.
std::vector<report::TracedEntry> query_cause_chain(const Common& common, int64_t id) {
  std::vector<report::TracedEntry> chain;
  try {
    ask({common.socket}, {{"command", "audit why"}, {"id", id}},
        [&](const nlohmann::json& record) { chain.push_back(report::parse_traced_entry(record)); });
  } catch (const Error&) {
    return {};
  }
  return chain;
}

}  // namespace

int audit_report(const Common& common, const ReportOptions& options) {
  nlohmann::json request{{"command", "audit log"}};
  if (!options.since.empty()) request["since"] = parse_moment(options.since);
  if (!options.until.empty()) request["until"] = parse_moment(options.until);
  report::PageContent content{.host = report::host_name(), .uid = geteuid()};
  const int status =
      ask({common.socket}, request, [&](const nlohmann::json& record) { content.add(report::parse_entry(record)); });
  if (status != 0) return status;
  content.causes =
      report::collect_cause_chains(content.entries, [&](int64_t id) { return query_cause_chain(common, id); });

  // The records are worth having even if the queue cannot be read. The page says why it could not.
  try {
    ask({common.socket}, {{"command", "quarantine list"}},
        [&](const nlohmann::json& payload) { content.quarantine.push_back(report::parse_payload(payload)); });
  } catch (const Error& error) {
    content.quarantine_error = error.what();
  }

  report::replace_file(options.output, report::render_page(content));
  fmt::print("Wrote {} records to {}\n", content.entries.size(), options.output);
  if (content.omitted > 0)
    fmt::print(stderr, "papc: {} older records did not fit. Choose a period with --since and --until\n",
               content.omitted);
  return 0;
}

}  // namespace papc::cli
