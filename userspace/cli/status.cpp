#include <fmt/core.h>

#include <thread>

#include "base/error.h"
#include "cli/requests.h"

namespace papc::cli {

int status(const Common& common, double wait_seconds) {
  const auto print = [](const nlohmann::json& daemon) {
    const auto text = [&](const char* key) { return daemon.at(key).get<std::string>(); };
    const nlohmann::json& compartments = daemon.at("compartments");
    fmt::print("papc {} is {}\n", text("version"),
               daemon.at("enforcing") ? "enforcing" : "NOT ENFORCING: it only observes (--observe)");
    fmt::print("engine:       {} ({})\npolicy:       {}\ncompartments: {}\nlimits:       {}\naudit:        {}\n",
               text("engine"), text("engine_reason"), text("policy"),
               compartments.is_null() ? "unknown, since your worker process is not responding" : compartments.dump(),
               text("limits"), text("audit"));
  };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(wait_seconds);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      return ask(common, {{"command", "status"}}, print);
    } catch (const Error&) {
      if (std::chrono::steady_clock::now() >= deadline) throw;
    }
  }
}

}  // namespace papc::cli
