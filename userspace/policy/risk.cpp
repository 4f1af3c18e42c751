#include "policy/risk.h"

#include "matching/database.h"
#include "policy/duration.h"

namespace papc::policy {
namespace {

using enum Need;

// Each is in the order of its enum.
constexpr auto modes = std::to_array<std::string_view>({"default", "paper"});
constexpr auto rights = std::to_array<std::string_view>({"raises", "external", "shared"});

std::chrono::seconds duration(const Value& value) {
  return value.is_number() ? std::chrono::seconds(value.integer(1, longest_duration.count()))
                           : parse_duration(value.string());
}

Key fraction(std::string_view name, double& field) {
  return {name, optional, [&field](const Value& v) { field = v.fraction(); }};
}

std::string pattern(const Value& value) {
  const match::Pattern alone{.text = value.nonblank(), .caseless = true};
  const match::Database compiled(std::span(&alone, 1));
  return value.string();
}

void read_weights(const Value& value, Risk::Weights& weights) {
  value.read({
      fraction("raw_secret", weights.raw_secret),
      fraction("poison_instruction", weights.poison_instruction),
      fraction("instruction_in_data", weights.instruction_in_data),
      fraction("sensitive_request", weights.sensitive_request),
      fraction("cross_principal", weights.cross_principal),
      fraction("forbidden_channel", weights.forbidden_channel),
      fraction("workspace_fanout", weights.workspace_fanout),
      fraction("memory_fanout", weights.memory_fanout),
      fraction("low_to_high_privilege", weights.low_to_high_privilege),
      fraction("external_to_internal", weights.external_to_internal),
  });
}

void read_thresholds(const Value& value, Risk::Thresholds& thresholds) {
  value.read({fraction("rewrite", thresholds.rewrite), fraction("narrow", thresholds.narrow)});
}

void read_patterns(const Value& value, Risk::Patterns& patterns) {
  value.read({
      {"poison", optional, [&](const Value& v) { patterns.poison = v.strings(pattern); }},
      {"instruction", optional, [&](const Value& v) { patterns.instruction = v.strings(pattern); }},
      {"sensitive", optional, [&](const Value& v) { patterns.sensitive = v.strings(pattern); }},
  });
}

}  // namespace

Risk read_risk(const Value& value) {
  Risk risk;
  value.read({
      {"mode", optional, [&](const Value& v) { risk.mode = static_cast<Risk::Mode>(v.choice(modes)); }},
      {"weights", optional, [&](const Value& v) { read_weights(v, risk.weights); }},
      {"thresholds", optional, [&](const Value& v) { read_thresholds(v, risk.thresholds); }},
      {"patterns", optional, [&](const Value& v) { read_patterns(v, risk.patterns); }},
  });
  return risk;
}

LeaseRules read_lease(const Value& value) {
  LeaseRules lease;
  const auto add_right = [&](const Value& v) { lease.remove.insert(static_cast<Right>(v.choice(rights))); };
  value.read({
      {"ttl", optional, [&](const Value& v) { lease.ttl = duration(v); }},
      {"privileged", optional, [&](const Value& v) { lease.privileged = static_cast<int>(v.integer(0, 5)); }},
      {"remove", optional, [&](const Value& v) { v.each(add_right); }},
      {"tools", optional, [&](const Value& v) { lease.tools = v.strings(&Value::nonblank); }},
  });
  return lease;
}

QuarantineRules read_quarantine(const Value& value) {
  QuarantineRules quarantine;
  value.read({{"ttl", optional, [&](const Value& v) { quarantine.ttl = duration(v); }}});
  return quarantine;
}

}  // namespace papc::policy
