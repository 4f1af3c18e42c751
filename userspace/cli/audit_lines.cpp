#include "cli/audit_lines.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/requests.h"

namespace papc::cli {
namespace {

using nlohmann::json;

constexpr size_t time_width = sizeof "2000-01-01T00:00:00.000Z" - 1;
constexpr size_t id_width = 9;
constexpr size_t verb_width = 8;

const std::string& text(const json& record, const char* key) { return record.at(key).get_ref<const std::string&>(); }

// The field between two texts, or nothing if it is empty.
std::string phrase(const char* before, const json& record, const char* key, const char* after = "") {
  const json& field = record.at(key);
  const std::string value =
      field.is_array() ? fmt::format("{}", fmt::join(field.get<std::vector<std::string>>(), ", ")) : text(record, key);
  return value.empty() ? "" : before + value + after;
}

std::string id_of(const json& record) { return "#" + record.at("id").dump(); }

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

AuditLines::AuditLines()
    : aligns_(isatty(STDOUT_FILENO) != 0),
      colours_(aligns_ && variable("NO_COLOR").empty() && variable("TERM") != "dumb") {}

std::string AuditLines::whole(const json& record) {
  const std::string who =
      text(record, "conversation") + phrase("/", record, "principal") + phrase("/", record, "server");
  who_width_ = std::max(who_width_, who.size());
  const std::string time = text(record, "time").substr(0, time_width - 1) + "Z";
  return fmt::format("{} {}  {}", paint(Colour::dim, time + " " + pad(id_of(record), id_width)), pad(who, who_width_),
                     what(record));
}

std::string AuditLines::nested(const json& record) const {
  return fmt::format("{}{} {}", pad("    ", time_width + 1),
                     paint(Colour::dim, pad(id_of(record), id_width + who_width_ + 4)), what(record));
}

std::string AuditLines::paint(Colour colour, const std::string& plain) const {
  return colours_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), plain) : plain;
}

std::string AuditLines::pad(std::string plain, size_t width) const {
  if (aligns_ && plain.size() < width) plain.resize(width, ' ');
  return plain;
}

std::string AuditLines::label(const json& owners) const {
  return owners.empty() ? "[]" : paint(Colour::cyan, label_text(owners));
}

std::string AuditLines::what(const json& record) const {
  const std::string& kind = text(record, "kind");
  std::string line = pad(kind == "flow" ? text(record, "operation") : kind, verb_width) + " ";
  if (kind == "flow") {
    line += flow(record);
  } else if (kind == "raise") {
    line += fmt::format("{} by {}{}", text(record, "operation"), label(record.at("object_label")),
                        phrase(" from ", record, "object"));
  } else if (kind == "gap") {
    line += paint(Colour::yellow, fmt::format("{} {} were lost", record.at("count").dump(),
                                              text(record, "operation").empty() ? "flows" : "records"));
  } else if (kind == "reload") {
    line += text(record, "operation");
  } else if (kind == "recovery") {
    line += text(record, "operation") + phrase(" ", record, "object");
  } else if (kind == "end") {
    line += "conversation " + label(record.at("label"));
  } else {
    line += message(record);
  }
  if (text(record, "verdict") == "refused")
    return line + "  " + paint(Colour::red, "REFUSED: " + text(record, "reason"));
  if (const std::string& would = text(record, "would"); !would.empty())
    return line + "  " + paint(Colour::red, fmt::format("NOT ENFORCED, would {}: {}", would, text(record, "reason")));
  const bool warns = kind == "launch" && record.at("observing");
  return line + phrase("  ", record, "reason") + (warns ? "  " + paint(Colour::yellow, "not enforcing") : "");
}

std::string AuditLines::flow(const json& record) const {
  std::string line = fmt::format("{} {}  ", text(record, "object"), label(record.at("object_label")));
  if (const std::string source = record.value("source", ""); !source.empty())
    line += fmt::format("from {} {}  ", source, label(record.at("source_label")));
  if (record.at("pid") != 0) line += fmt::format("by {} ({}) ", text(record, "process"), record.at("pid").dump());
  line += "at " + label(record.at("label"));
  const json& tools = record.at("tools");
  if (!tools.empty()) line += " in " + tools.back().get<std::string>();
  if (tools.size() > 1) line += fmt::format(" (or {} other call(s) in flight)", tools.size() - 1);
  if (record.at("count") != 1) line += "  x" + record.at("count").dump();
  return line;
}

std::string AuditLines::message(const json& record) const {
  std::string line =
      phrase("", record, "operation", " ") + phrase("", record, "object", " ") + label(record.at("label"));
  line += phrase(" to ", record, "recipient") + phrase(" on ", record, "target");
  if (!record.at("object_label").empty()) line += " of " + label(record.at("object_label"));
  if (const std::string& action = text(record, "action"); !action.empty() && action != "allow")
    line += "  " + paint(Colour::yellow, action);
  line += phrase("  items: ", record, "items") + phrase("  exposed: ", record, "exposed");
  if (record.at("quarantine") != 0) line += "  quarantine " + record.at("quarantine").dump();
  if (record.at("kind") == "release") line += "  user " + record.at("uid").dump();
  return line;
}

}  // namespace papc::cli
