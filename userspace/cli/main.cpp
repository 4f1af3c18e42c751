#include "cli/command_line.h"
#include "cli/policy_compiler.h"
#include "client/start.h"

int main(int argc, char** argv) {
  if (argc == 1 && argv[0] == std::string_view(papc::ipc::policy_compiler_name)) return papc::run_policy_compiler();
  if (const auto status = papc::cli::start({argv, argv + argc})) return *status;
  return papc::cli::CommandLine().run(argc, argv);
}
