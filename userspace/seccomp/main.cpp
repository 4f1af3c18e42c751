// Runs during the build: writes the seccomp programs as a C++ header, to the file named by its argument.
#include <fmt/format.h>

#include <span>

#include "base/error.h"
#include "base/fd.h"
#include "seccomp/filters.h"

namespace papc {
namespace {

std::string format_literal(std::string_view program) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(program.data()), program.size());
  return fmt::format(R"(std::string_view("\x{:02x}", {}))", fmt::join(bytes, "\\x"), bytes.size());
}

std::string format_header() {
  const auto format_compartment = [](bool emulates_changes) {
    return fmt::format("traps_name_reads ? {} : {}", format_literal(compile_compartment_filter(emulates_changes, true)),
                       format_literal(compile_compartment_filter(emulates_changes, false)));
  };
  return fmt::format(R"(#pragma once
#include <string>
namespace papc {{
inline std::string get_mediator_filter() {{ return std::string({}); }}
inline std::string get_compartment_filter(bool emulates_changes, bool traps_name_reads) {{
  return std::string(emulates_changes ? ({}) : ({}));
}}
}}
)",
                     format_literal(compile_mediator_filter()), format_compartment(true), format_compartment(false));
}

}  // namespace
}  // namespace papc

int main(int argc, char** argv) try {
  if (argc != 2) throw papc::Error("usage: compile_seccomp_programs HEADER");
  papc::write_file(argv[1], papc::format_header(), 0644);
} catch (const std::exception& error) {
  papc::write_all(STDERR_FILENO, error.what());
  return 1;
}
