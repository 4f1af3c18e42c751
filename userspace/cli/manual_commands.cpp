// The hidden command `manual`, which the build runs.
#include <iostream>

#include "base/text.h"
#include "cli/command_line.h"
#include "cli/manual.h"

namespace papc::cli {
namespace {

Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{.position = option.get_positional() ? option.get_name(true) : "",
                      .description = option.get_description(),
                      .required = option.get_required(),
                      .repeats = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) parameter.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  if (option.get_items_expected_max() == 0) return parameter;

  // The parser tells an option's choices only in the name of its type, as "TEXT:{a,b}".
  const std::string type = option.get_type_name();
  parameter.value = type.starts_with("TEXT") ? "TEXT" : "NUMBER";
  parameter.initial = option.get_default_str();
  if (const size_t list = type.find(":{"); list != std::string::npos && type.ends_with('}')) {
    for (const auto choice : split(std::string_view(type).substr(list + 2, type.size() - list - 3), ','))
      parameter.choices.emplace_back(choice);
  }
  return parameter;
}

void add_usages(const CLI::App& command, const std::string& path, Manual& manual) {
  const auto is_shown = [](const auto* part) { return !part->get_group().empty(); };
  Usage usage{path, command.get_description(), command.get_footer()};
  usage.takes_command = usage.footer.contains(" -- ");
  for (const CLI::Option* option : command.get_options(is_shown)) usage.parameters.push_back(parameter_of(*option));
  const auto below = command.get_subcommands(is_shown);
  for (const CLI::App* next : below) usage.subcommands.emplace_back(next->get_name(), next->get_description());
  manual.push_back(std::move(usage));
  for (const CLI::App* next : below) add_usages(*next, path + " " + next->get_name(), manual);
}

}  // namespace

void add_manual_commands(CommandLine& line) {
  static const std::map<std::string, std::string (*)(const Manual&)> printers{
      {"man", man_page}, {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
  auto& format = line.keep<std::string>();
  const auto print = [&] {
    Manual manual;
    add_usages(line.root(), "papc", manual);
    return std::cout << printers.at(format)(manual) << std::flush ? 0 : 1;
  };
  line.add(line.root(), "manual", "Print the man page, or a shell's completions", print)
      ->group("")
      ->add_option("FORMAT", format)
      ->required()
      ->check(CLI::IsMember(printers));
}

}  // namespace papc::cli
