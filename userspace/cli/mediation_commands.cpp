// The options of the commands about conversations, messages, the quarantine and leases.
#include "cli/command_line.h"

namespace papc::cli {

void add_mediation_commands(CommandLine& line) {
  auto& named = line.keep<ConversationName>();
  auto& recipient = line.keep<std::string>();
  auto& quarantined = line.keep<int64_t>();
  auto& owners = line.keep<std::vector<std::string>>();
  auto& duration = line.keep<std::string>("1h");
  const auto name_conversation = [&](CLI::App* command, const std::string& option) {
    command->add_option(option, named.name, "The conversation")->capture_default_str();
    command->add_option("--user", named.user, "Whose it is, if not the caller's");
  };

  CLI::App& conversation = line.group("conversation", "Show and end conversations");
  line.add_query(conversation, "list", "List conversations and their labels",
                 [&] { return conversation_list(line.common()); });
  name_conversation(line.add_query(conversation, "end", "End a conversation and its servers, which clears its label",
                                   [&] { return conversation_end(line.common(), named); }),
                    "ID,--conversation");

  line.name_agent(line.add(line.root(), "mailbox", "Serve MCP tools for messages between agents",
                           [&] { return mailbox(line.common(), line.agent()); }));
  line.name_agent(line.add_query(line.root(), "mediate",
                                 "Copy an agent's final answer from stdin to stdout, as the policy lets it go",
                                 [&] { return mediate(line.common(), line.agent(), recipient); }))
      ->add_option("--to", recipient, "The principal that it is for. Any other name, or none, is external");

  CLI::App& quarantine = line.group("quarantine", "Review withheld payloads");
  line.add_query(quarantine, "list", "List them", [&] { return quarantine_list(line.common()); });
  for (const auto& [action, description] :
       {std::pair{"show", "Print one"}, {"release", "Let the identical call pass once"}, {"drop", "Delete one"}}) {
    line.add_query(quarantine, action, description,
                   [&, name = action] { return quarantine_review(line.common(), name, quarantined); })
        ->add_option("ID", quarantined)
        ->required();
  }

  CLI::App* lend = line.add_query(line.root(), "grant", "Lend a clearance to one conversation for a time",
                                  [&] { return grant(line.common(), named, owners, duration); });
  lend->add_option("OWNER,--owner", owners, "Whose data it may read")->required();
  lend->add_option("--for", duration, "How long, such as 30m or 8h")->capture_default_str();
  name_conversation(lend, "--conversation");

  CLI::App& lease = line.group("lease", "Show and restore conversations' rights");
  line.add_query(lease, "list", "List narrowed leases and grants", [&] { return lease_list(line.common()); });
  name_conversation(line.add_query(lease, "restore", "Undo a conversation's narrowing and grants",
                                   [&] { return lease_restore(line.common(), named); }),
                    "ID,--conversation");
}

}  // namespace papc::cli
