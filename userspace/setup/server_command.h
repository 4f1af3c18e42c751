// What a server's command line tells about it.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace papc::setup {

// Why a compartment around this command would not hold the server, and what to do. Empty if it would.
std::string why_unconfinable(std::span<const std::string> command);

// The built-in profile that describes the server, or "".
std::string_view profile_of(std::span<const std::string> command);

struct KnownServer {
  std::string_view profile;
  std::string_view package;  // as it shows in a path or a package's name
};
std::span<const KnownServer> known_servers();

std::string_view base_name(std::string_view path);

}  // namespace papc::setup
