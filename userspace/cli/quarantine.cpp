#include <fmt/format.h>

#include "base/text.h"
#include "cli/requests.h"

namespace papc::cli {
namespace {

using nlohmann::json;

std::string text_at(const json& entry, const char* key) { return entry.at(key); }

// Each string of the payload under its pointer, with its lines as they would read.
void print_payload(const std::string& payload) {
  const json value = json::parse(payload, nullptr, false);
  for (const json flat = value.is_discarded() ? json{{"", payload}} : value.flatten();
       const auto& [pointer, part] : flat.items()) {
    fmt::print("\n{}\n", pointer.empty() ? "text" : printable(pointer));
    const std::string text = part.is_string() ? part.get<std::string>() : part.dump();
    for (const auto line : split(text, '\n')) fmt::print("  | {}\n", printable(line));
  }
}

}  // namespace

int quarantine_list(const Common& common) {
  constexpr const char* row = "{:<5} {:<9} {:<21} {:<28} {:<16} {:<18} {}\n";
  if (!common.json) fmt::print(row, "ID", "STATE", "EXPIRES", "FROM", "OWNERS", "REASON", "CALL");
  return ask(common, {{"command", "quarantine list"}}, [&](const json& entry) {
    fmt::print(
        row, entry.at("id").get<int64_t>(), text_at(entry, "state"), text_at(entry, "expires"),
        fmt::format("{}/{}/{}", text_at(entry, "conversation"), text_at(entry, "principal"), text_at(entry, "server")),
        label_text(entry.at("owners")), text_at(entry, "reason"),
        text_at(entry, "tool") + " " + text_at(entry, "target"));
  });
}

int quarantine_review(const Common& common, const std::string& action, int64_t id) {
  return ask(common, {{"command", "quarantine review"}, {"action", action}, {"id", id}}, [&](const json& entry) {
    if (action == "drop") return fmt::print("Dropped {}.\n", id);
    if (action == "release") {
      if (entry.at("state") == "approved")
        return fmt::print("Released {}. The identical call will pass once, until {}.\n", id, text_at(entry, "expires"));
      return fmt::print("Approved {} for {}. It is released when all of {} have approved.\n", id,
                        label_text(entry.at("approved")), label_text(entry.at("owners")));
    }
    fmt::print("{} {}, by {} on {} in \"{}\" at {}\nowners {}, items {}, reason: {}\n", text_at(entry, "tool"),
               text_at(entry, "target"), text_at(entry, "principal"), text_at(entry, "server"),
               text_at(entry, "conversation"), text_at(entry, "time"), label_text(entry.at("owners")),
               label_text(entry.at("items")), text_at(entry, "reason"));
    print_payload(entry.at("payload"));
  });
}

}  // namespace papc::cli
