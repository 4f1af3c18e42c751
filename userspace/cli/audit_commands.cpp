// The options of `audit` and `metrics`.
#include "cli/command_line.h"

namespace papc::cli {
namespace {

void add_export_commands(CommandLine& line, CLI::App& audit) {
  auto& exported = line.keep<ExportOptions>();
  auto& reported = line.keep<ReportOptions>();
  CLI::App* exporter = line.add(audit, "export", "Print the audit for a SIEM, a provenance store or Graphviz",
                                [&] { return audit_export(line.common(), exported); });
  exporter->add_option("--format", exported.format)
      ->check(CLI::IsMember({"jsonl", "ocsf", "prov", "dot"}))
      ->capture_default_str();
  CLI::Option* after =
      exporter->add_option("--after", exported.after, "Only records after this id")->check(CLI::NonNegativeNumber);
  exporter->add_option("--cursor", exported.cursor, "A file that keeps the place between exports")->excludes(after);

  CLI::App* report = line.add(audit, "report", "Write the audit as one HTML page that works offline",
                              [&] { return audit_report(line.common(), reported); });
  report->add_option("--output", reported.output, "The file to make or replace")->required();
  report->add_option("--since", reported.since, "Only from this time (2027-01-31T09:30Z) or age (15m, 2h, 7d)");
  report->add_option("--until", reported.until, "Only before this time or age");
}

}  // namespace

void add_audit_commands(CommandLine& line) {
  auto& options = line.keep<AuditOptions>();
  auto& head = line.keep<std::optional<std::string>>();
  CLI::App& audit = line.group("audit", "Read the audit");
  add_export_commands(line, audit);

  CLI::App* log = line.add_query(audit, "log", "Print each call with its kernel flows",
                                 [&] { return audit_log(line.common(), options); });
  log->add_option("--after", options.after, "Only records after this id")->check(CLI::NonNegativeNumber);
  log->add_option("--since", options.since, "Only from this time (2027-01-31T09:30Z) or age (15m, 2h, 7d)");
  log->add_option("--until", options.until, "Only before this time or age");
  log->add_option("--owner", options.owner, "Only records with this owner in a label");
  log->add_option("--user", options.user, "Only this user's (for root)");
  log->add_option("--principal", options.principal, "Only this principal's");
  log->add_option("--conversation", options.conversation, "Only this conversation's");
  log->add_option("--server", options.server, "Only this server's");
  log->add_option("--path", options.path, "Only records that name this file, or one in this directory");
  log->add_option("--peer", options.peer, "Only flows to this ADDRESS, ADDRESS:PORT or Unix socket");
  log->add_option("--verdict", options.verdict,
                  "Only records with this verdict; observed is what --observe let through")
      ->check(CLI::IsMember({"allowed", "refused", "observed"}));
  log->add_option("--kind", options.kind, "Only records of this kind, such as flow, call or release");
  log->add_flag("-f,--follow", options.follow, "Go on printing records as they come");

  CLI::App* why = line.add_query(audit, "why", "Trace the latest refusal, or something else, back to the first read",
                                 [&] { return audit_why(line.common(), options); });
  const std::array starts{
      why->add_option("ID", options.id, "Trace this record")->check(CLI::PositiveNumber),
      why->add_option("--conversation", options.conversation, "Trace this conversation's label"),
      why->add_option("--path", options.path, "Trace this file's last write"),
      why->add_option("--peer", options.peer, "Trace the latest flow to this peer"),
      why->add_option("--owner", options.owner, "Go forward: all that this owner's data reached, and its releases")};
  for (size_t i = 0; i < starts.size(); ++i) {
    for (size_t earlier = 0; earlier < i; ++earlier) starts.at(i)->excludes(starts.at(earlier));
  }
  why->add_option("--user", options.user, "Start from this user's records (for root)");

  line.add_query(audit, "verify", "Check the audit's hash chain, and print its head (as root)",
                 [&] { return audit_verify(line.common(), head); })
      ->add_option("--head", head, "A head printed earlier, which shows whether the tail has been cut");

  line.add_query(line.root(), "metrics", "Print metrics in Prometheus's text format (as root)",
                 [&] { return metrics(line.common()); });
}

}  // namespace papc::cli
