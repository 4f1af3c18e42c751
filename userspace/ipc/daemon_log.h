// The log format that the daemon's executables share.
#pragma once

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "ipc/service_manager.h"

namespace papc {

inline void configure_daemon_log() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("papc"));
  // systemd's journal adds the time and the name itself.
  spdlog::set_pattern(is_stderr_the_journal() ? "%l: %v" : "%Y-%m-%dT%T.%eZ papc %l: %v",
                      spdlog::pattern_time_type::utc);
}

}  // namespace papc
