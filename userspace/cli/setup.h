// The commands that set papc up for a developer. Each returns its exit status, or throws.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/commands.h"

namespace papc::cli {

inline constexpr const char* service_policy = "/etc/papc/policy.jsonc";

struct InitOptions {
  std::vector<std::string> projects;
  std::vector<std::string> peers;
  std::string user;
  std::string output;
  bool force = false;
};

struct DoctorOptions {
  std::vector<std::string> projects;
  std::string user;
  std::string principal;
  std::string policy;
};

int init(const InitOptions& options);
int wrap(const Common& common, const Agent& agent, const std::vector<std::string>& files);
int unwrap(const Common& common, const std::vector<std::string>& files);
int doctor(const Common& common, const DoctorOptions& options);

// What `papc status --json` would print, or null with `why_not` set.
nlohmann::json daemon_status(const Common& common, std::string& why_not);

}  // namespace papc::cli
