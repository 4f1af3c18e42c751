#include "report/entry.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.h"
#include "base/text.h"

namespace papc::report {
namespace {

bool is_flow_among(const Entry& entry, std::initializer_list<std::string_view> verbs) {
  return entry.kind == "flow" && std::ranges::contains(verbs, entry.operation);
}

bool only_reads(const Entry& entry) { return is_flow_among(entry, {"read", "list", "readlink", "watch", "receive"}); }

}  // namespace

Outcome outcome_of(const Entry& entry) {
  if (entry.action == "quarantine" && is_message(entry)) return Outcome::quarantined;
  if (entry.verdict == "refused" || entry.action == "block") return Outcome::refused;
  if (!entry.exposed.empty()) return Outcome::exposed;
  if (!entry.would.empty()) return Outcome::observed;
  return entry.kind == "release" || entry.action == "safe-view" ? Outcome::released : Outcome::allowed;
}

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 6> names{"allowed", "released", "quarantined",
                                                  "refused", "observed", "exposed"};
  return names.at(static_cast<size_t>(outcome));
}

bool is_message(const Entry& entry) { return entry.kind == "call" || entry.kind == "result"; }

bool is_network_flow(const Entry& entry) { return is_flow_among(entry, {"connect", "listen", "send", "receive"}); }

bool reads_object(const Entry& entry) {
  return only_reads(entry) ||
         (is_flow_among(entry, {"connect"}) && entry.verdict == "allowed" && !entry.object_label.empty());
}

bool writes_object(const Entry& entry) { return entry.kind == "flow" && !only_reads(entry); }

std::string summary_of(const Entry& entry) {
  std::string text = entry.kind == "flow" ? "" : entry.kind;
  for (const std::string& part : {entry.operation, entry.source.empty() ? "" : entry.source + " to", entry.object}) {
    if (!part.empty()) text += (text.empty() ? "" : " ") + part;
  }
  if (const Outcome outcome = outcome_of(entry); outcome != Outcome::allowed) (text += ": ") += name_of(outcome);
  if (!entry.would.empty()) text += ", not enforced, would " + entry.would;
  return entry.reason.empty() ? text : text + " (" + entry.reason + ")";
}

int64_t milliseconds_of(const Entry& entry) {
  tm parts{};
  const char* fraction = strptime(entry.time.c_str(), "%FT%T.", &parts);
  if (fraction == nullptr) throw Error("cannot read the time of record " + std::to_string(entry.id));
  return timegm(&parts) * 1000 + static_cast<int64_t>(to_number(std::string_view(fraction).substr(0, 3)));
}

std::string host_name() {
  utsname names{};
  check(uname(&names), "find this host's name");
  return printable(names.nodename);
}

}  // namespace papc::report
