// What a policy names that this host lacks. A lookup that fails for another reason is not reported as missing.
#pragma once

#include <string>

namespace papc::policy {

bool user_is_missing(const std::string& name);
bool group_is_missing(const std::string& name);
bool path_is_missing(const std::string& path);

}  // namespace papc::policy
