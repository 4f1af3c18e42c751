// The seccomp programs of compartments and of the mediator. The daemon has them from the generated seccomp_programs.h.
#pragma once

#include <string>

namespace papc {

// With `emulates_changes`, the calls that change or name a file or socket go to init, which performs them.
// With `traps_name_reads`, so do readlink and getcwd.
std::string compile_compartment_filter(bool emulates_changes, bool traps_name_reads);
std::string compile_mediator_filter();

}  // namespace papc
