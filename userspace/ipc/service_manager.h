// Reports to the service manager that started the daemon, if there is one, as sd_notify(3) describes.
#pragma once

#include <cstdint>
#include <string_view>

namespace papc {

inline constexpr std::string_view observing_notice =
    "NOT ENFORCING: the daemon runs with --observe, so what the policy forbids is recorded and let through";

// `state` has one assignment on each line, such as READY=1. A failure is only printed to stderr.
void notify_service_manager(std::string_view state);
// The timeout of the service manager's watchdog, or 0 if there is none.
uint64_t get_watchdog_microseconds();
bool is_stderr_the_journal();

}  // namespace papc
