// Whatever configuration can be read can be wrapped, wrapped again to no effect, and unwrapped to the byte.
#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "setup/editor.h"

namespace {

using namespace papc::setup;
using State = ConfiguredServer::State;

void require(bool holds) {
  if (!holds) std::abort();
}

void round_trip(std::string_view text, const std::string& file) {
  std::vector<ConfiguredServer> before;
  try {
    before = list_servers(text, file);
  } catch (const papc::Error&) {
    return;
  }
  const WrapOptions options{.program = "/opt/é \"x\"/papc", .run = {.principal = "coder", .socket = "/run/a\\b.sock"}};
  const std::string wrapped = wrap(text, file, options);
  const std::vector<ConfiguredServer> after = list_servers(wrapped, file);
  require(after.size() == before.size());
  for (size_t i = 0; i < after.size(); ++i) {
    require(after[i].state == (before[i].state == State::unwrapped ? State::wrapped : before[i].state));
  }
  require(wrap(wrapped, file, options) == wrapped);
  const std::string unwrapped = unwrap(wrapped, file);
  require(list_servers(unwrapped, file).size() == before.size());
  const bool had_papc = std::ranges::contains(before, State::wrapped, &ConfiguredServer::state);
  require(had_papc || unwrapped == unwrap(text, file));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  round_trip(text, "mcp.json");
  round_trip(text, "config.toml");
  return 0;
}
