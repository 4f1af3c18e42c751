#include "cli/store_helper.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/child_process.h"
#include "base/text.h"

namespace papc {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoreProblem, file, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MaintenanceResult, problems, has_newer_format, actions, losses, kept_directory)

MaintenanceResult run_store_helper(const StateDirectory& state, const StoreOperation& operation) {
  const Account account = service_account();
  const bool was_initialized = state.was_initialized();
  const std::string store = state.create_store(account);
  const auto output = ChildProcess({.account = account, .root_directory = store}, [&] {
                        umask(077);
                        return nlohmann::json(operation("", was_initialized))
                            .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
                      }).wait_for_result();
  if (!output) throw Error(fmt::format("cannot use the store {}: {}", store, printable(output.error())));
  const auto escape_strings = [](int, nlohmann::json::parse_event_t, nlohmann::json& value) {
    if (value.is_string()) value = printable(value.get<std::string>());
    return true;
  };
  return nlohmann::json::parse(*output, escape_strings).get<MaintenanceResult>();
}

}  // namespace papc
