#include <fmt/format.h>

#include <algorithm>

#include "cli/manual.h"

namespace papc::cli {
namespace {

constexpr std::string_view page_start = R"(.TH PAPC 1 "" "papc {}" "User Commands"
.nh
.ad l
.SH NAME
papc \- label and confine MCP servers
.SH SYNOPSIS
\fBpapc\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
{}.
.SH OPTIONS
Every command takes these, but for \fB\-\-version\fR, which stands alone.
)";

constexpr std::string_view page_end = R"(.SH FILES
.TP
.I /etc/papc/policy.jsonc
The policy that papc.service enforces.
.SH SEE ALSO
.BR papc\-policy (5)
.PP
The manual is in \fIshare/doc/papc\fR, below the prefix that papc is installed in.
There, \fIdocs/commands.md\fR gives each command's output and exit statuses.
)";

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // so that a leading dot is text
  for (const char c : text) escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\n' ? " " : std::string(1, c);
  return escaped;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + roff(text) + "\\fR"; }

std::string value_shown(const Parameter& parameter) {
  if (parameter.value.empty()) return "";
  return " " + italic(parameter.choices.empty() ? parameter.value : fmt::to_string(fmt::join(parameter.choices, "|")));
}

std::string entry_for(const Parameter& parameter) {
  if (parameter.flags.empty() && parameter.description.empty()) return "";
  std::vector<std::string> forms;
  if (!parameter.position.empty()) forms.push_back(italic(parameter.position));
  for (const std::string& flag : parameter.flags) forms.push_back(bold(flag) + value_shown(parameter));
  std::string entry = fmt::format(".TP\n{}\n", fmt::join(forms, ", "));
  if (!parameter.description.empty()) entry += roff(parameter.description) + ".\n";
  if (!parameter.initial.empty()) entry += "The default is " + bold(parameter.initial) + ".\n";
  return entry;
}

std::string synopsis_of(const Usage& usage) {
  std::string line = bold(usage.path) + " [" + italic("OPTIONS") + "]";
  for (const Parameter& parameter : usage.parameters) {
    if (!parameter.position.empty()) {
      const std::string word = italic(parameter.position) + (parameter.repeats ? "..." : "");
      line += parameter.required ? " " + word : " [" + word + "]";
    } else if (parameter.required) {
      line += " " + bold(parameter.flags.back()) + value_shown(parameter);
    }
  }
  return usage.takes_command ? line + " " + bold("--") + " " + italic("COMMAND") + "..." : line;
}

}  // namespace

std::string man_page(const Manual& manual) {
  const auto is_runnable = [](const Usage& usage) { return usage.subcommands.empty(); };
  const auto is_common = [&](const Parameter& parameter) {
    return !parameter.flags.empty() && std::ranges::all_of(manual, [&](const Usage& usage) {
      return !is_runnable(usage) || std::ranges::contains(usage.parameters, parameter.flags, &Parameter::flags);
    });
  };
  std::string page = fmt::format(page_start, PAPC_VERSION, roff(manual.front().description));
  for (const Parameter& parameter : manual.front().parameters) page += is_common(parameter) ? "" : entry_for(parameter);
  for (const Parameter& parameter : manual.back().parameters) page += is_common(parameter) ? entry_for(parameter) : "";
  page += ".SH COMMANDS\n";
  for (const Usage& usage : manual) {
    if (!is_runnable(usage)) continue;
    page += fmt::format(".SS {}\n{}\n.PP\n{}.\n", roff(usage.path), synopsis_of(usage), roff(usage.description));
    if (!usage.footer.empty()) page += roff(usage.footer) + "\n";
    for (const Parameter& parameter : usage.parameters) page += is_common(parameter) ? "" : entry_for(parameter);
  }
  return page.append(page_end);
}

}  // namespace papc::cli
