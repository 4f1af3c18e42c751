#include "policy/resources.h"

#include <strings.h>

#include <charconv>

#include "base/error.h"
#include "policy/limits.h"

namespace papc::policy {
namespace {

uint64_t read_size(const Value& value, const char* quantity = "memory") {
  constexpr uint64_t least = uint64_t{16} << 20;
  constexpr uint64_t most = uint64_t{64} << 40;
  const std::string& text = value.string();
  uint64_t count = 0;
  const char* unit = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto is = [&](const char* name) { return strcasecmp(unit + (*unit == ' ' ? 1 : 0), name) == 0; };
  const unsigned shift = is("MB") ? 20 : is("GB") ? 30 : 0;
  if (shift == 0 || count > most >> shift || count << shift < least)
    throw Error(quote(text) + " is not an amount of " + quantity, R"(Write it like "512MB" or "4GB", from "16MB")");
  return count << shift;
}

}  // namespace

Limits read_limits(const Value& value) {
  Limits limits;
  value.read({
      {"memory", Need::optional, [&](const Value& v) { limits.memory = read_size(v); }},
      {"processes", Need::optional, [&](const Value& v) { limits.processes = v.integer(1, 1'000'000); }},
      {"compartments", Need::optional, [&](const Value& v) { limits.compartments = v.integer(1, max_compartments); }},
      {"buffered_messages", Need::optional, [&](const Value& v) { limits.buffered_message_bytes = read_size(v); }},
      {"cache", Need::optional, [&](const Value& v) { limits.cache_bytes = read_size(v, "disk space"); }},
      {"audit_share", Need::optional, [&](const Value& v) { limits.audit_share = v.fraction(); }},
  });
  return limits;
}

}  // namespace papc::policy
