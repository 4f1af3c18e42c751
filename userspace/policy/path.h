// Paths as a policy writes them.
#pragma once

#include <string>
#include <string_view>

namespace papc::policy {

// `written` in the form of Place::path, or throws. A relative path starts at `directory`. No link is followed.
std::string parse_path(std::string_view written, std::string_view directory);

}  // namespace papc::policy
