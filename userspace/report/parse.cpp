#include "report/parse.h"

#include <nlohmann/json.hpp>

namespace papc::report {
namespace {

auto reader_of(const nlohmann::json& object) {
  return [&object](const char* key, auto& member) {
    if (const auto found = object.find(key); found != object.end()) found->get_to(member);
  };
}

}  // namespace

Entry parse_entry(const nlohmann::json& object) {
  Entry entry;
  for_each_field(entry, reader_of(object));
  return entry;
}

TracedEntry parse_traced_entry(const nlohmann::json& object) {
  return {parse_entry(object), {object.at("id"), object.at("causes"), object.at("stops")}};
}

HeldPayload parse_payload(const nlohmann::json& object) {
  HeldPayload payload;
  for_each_payload_field(payload, reader_of(object));
  return payload;
}

}  // namespace papc::report
