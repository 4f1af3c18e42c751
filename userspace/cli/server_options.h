// The options with which `run` and `serve` name a server.
#pragma once

#include "cli/command_line.h"
#include "cli/serve.h"

namespace papc::cli {

CLI::App* name_server(CLI::App* command, ServerOptions& server);

}  // namespace papc::cli
