// Any bytes are refused or give a command, which reaches the compartment as it left the caller.
#include "base/launch_spec.h"

#include "base/error.h"
#include "base/sealed_file.h"
#include "fuzz.h"

using namespace papc;
using fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  LaunchSpec spec;
  try {
    spec = LaunchSpec::read(seal_bytes(fuzz::as_text(data, size)).get());
  } catch (const Error&) {
    return 0;
  }
  require(!spec.command.empty(), "there is a command");
  const LaunchSpec again = LaunchSpec::read(spec.seal().get());
  require(again.directory == spec.directory && again.umask == spec.umask && again.command == spec.command &&
              again.environment == spec.environment,
          "a spec is read as it was written");
  const std::string names = spec.tmp_names();
  require(names.empty() || names.ends_with('/'), "each entry of /tmp is ended");
  return 0;
}
