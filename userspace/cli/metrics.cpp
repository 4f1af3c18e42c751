#include <fmt/format.h>

#include "cli/requests.h"

namespace papc::cli {

// Prometheus's text format. Label values are plain names, which need no escapes.
int metrics(const Common& common) {
  return ask(common, {{"command", "metrics"}}, [](const nlohmann::json& family) {
    const std::string name = family.at("name");
    fmt::print("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.at("help").get<std::string>(),
               family.at("type").get<std::string>());
    for (const nlohmann::json& sample : family.at("samples")) {
      std::string labels;
      for (const auto& label : sample.at("labels").items())
        labels += fmt::format("{}{}={}", labels.empty() ? "{" : ",", label.key(), label.value().dump());
      fmt::print("{}{}{} {}\n", name, labels, labels.empty() ? "" : "}", sample.at("value").dump());
    }
  });
}

}  // namespace papc::cli
