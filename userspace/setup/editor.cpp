// A wrapped entry holds all that undoes it. Its command is moved into the arguments as it was spelled, and a list of
// arguments that wrap had to add is marked by `--server=NAME` in one word, which survives a client's reformatting.
#include "setup/editor.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "mcp/json_text.h"
#include "policy/syntax.h"
#include "policy/wording.h"
#include "setup/server_command.h"
#include "setup/server_entry.h"

namespace papc::setup {
namespace {

using State = ConfiguredServer::State;

struct RunFlag {
  std::string_view name;
  std::string RunOptions::* value;
};
constexpr auto settable_flags = std::to_array<RunFlag>({{"--as", &RunOptions::principal},
                                                        {"--conversation", &RunOptions::conversation},
                                                        {"--socket", &RunOptions::socket}});
constexpr std::string_view server_flag = "--server";

// One server's command line, which may start with papc.
class Invocation {
 public:
  explicit Invocation(const ServerEntry& entry) {
    words_.push_back(entry.command ? entry.command->text.value_or("") : "");
    for (const Word& word : entry.args) words_.push_back(word.text.value_or(""));
    const std::string_view program = base_name(words_.front());
    // A renamed binary is known by the words that wrap puts first.
    is_papc_ = words_.size() > 1 && (program == "papc" || (program.starts_with("papc") && words_[1] == "run"));
    if (!is_papc_) return;
    dashes_ = std::ranges::find(words_, "--") - words_.begin();
    const auto is_text = [](const Word& word) { return word.text.has_value(); };
    has_command_ =
        dashes_ + 1 < words_.size() && std::ranges::all_of(std::span(entry.args).first(dashes_ + 1), is_text);
  }

  bool is_papc() const { return is_papc_; }
  bool is_run() const { return has_command_ && words_[1] == "run"; }
  bool is_mediated() const { return is_run() || (is_papc_ && (words_[1] == "mailbox" || words_[1] == "exec")); }
  const std::string& program() const { return words_.front(); }
  std::span<const std::string> server() const { return std::span(words_).subspan(has_command_ ? dashes_ + 1 : 0); }
  // These are indexes into the entry's arguments.
  size_t dashes() const { return dashes_ - 1; }

  struct Option {
    size_t index;
    std::string value;
    bool is_joined;  // --name=value
  };
  std::optional<Option> option(std::string_view name) const {
    for (size_t i = 2; i < dashes_; ++i) {
      const std::string& word = words_[i];
      if (word == name && i + 1 < dashes_) return Option{i, words_[i + 1], false};
      if (word.starts_with(name) && word[name.size()] == '=') return Option{i - 1, word.substr(name.size() + 1), true};
    }
    return {};
  }

 private:
  std::vector<std::string> words_;
  bool is_papc_ = false;
  bool has_command_ = false;
  size_t dashes_ = 0;
};

std::string why_unconfinable(const ServerEntry& entry, const Invocation& invocation) {
  const auto setting = [&](std::string_view key) {
    const auto found = entry.settings.find(key);
    return found == entry.settings.end() ? "" : std::string_view(found->second);
  };
  // Given both, some clients use the URL.
  if (!setting("url").empty() || !setting("httpUrl").empty() || !setting("serverUrl").empty()) {
    return "the client reaches it by URL, so what is sent to it never passes through papc. Start a local one with "
           "`papc run --http`, or reach a remote one through a stdio bridge, and wrap that";
  }
  if (invocation.program().empty()) return R"(it has no "command" that is a string. Give it one)";
  if (entry.args_are == ServerEntry::Args::malformed) return R"(its "args" is not a list. Make it one)";
  if (setting("sandboxEnabled") == "true")
    return R"(VS Code starts it in a sandbox, from which papc takes no callers. Remove "sandboxEnabled")";
  if (setting("experimental_environment") == "remote") return "Codex starts it on another machine. Run it on this one";
  if (invocation.is_papc() && !invocation.is_mediated())
    return "it starts papc, but not as `papc run --server NAME -- COMMAND`. Write it so";
  return setup::why_unconfinable(invocation.server());
}

ConfiguredServer describe(const ServerEntry& entry, const Invocation& invocation) {
  ConfiguredServer server{entry.name, entry.project, State::unwrapped, why_unconfinable(entry, invocation)};
  if (const auto directory = entry.settings.find("cwd"); directory != entry.settings.end())
    server.directory = directory->second;
  if (!server.reason.empty()) {
    server.state = State::unconfinable;
  } else if (invocation.is_papc()) {
    server.state = State::wrapped;
    server.program = invocation.program();
    if (const auto name = invocation.option(server_flag)) server.run.server = name->value;
    for (const RunFlag& flag : settable_flags) {
      if (const auto given = invocation.option(flag.name)) server.run.*flag.value = given->value;
    }
  }
  return server;
}

// A profile applies through a name that the policy lists, and the policy of `papc init` lists the profiles' own.
std::string server_name(const ServerEntry& entry, const Invocation& invocation, const Policy* policy) {
  std::string own = to_name(entry.name, 56);
  if (own.empty()) own = "server";
  const std::string_view profile = profile_of(invocation.server());
  const bool has_wrong_profile = own != profile && std::ranges::contains(known_servers(), own, &KnownServer::profile);
  if (policy != nullptr && !has_wrong_profile && policy->servers.contains(own)) return own;
  if (profile.empty()) return has_wrong_profile ? own + "-other" : own;
  if (policy != nullptr && !policy->servers.contains(profile)) {
    for (const auto& [name, server] : policy->servers) {
      if (server.profile.name == profile) return name;
    }
  }
  return std::string(profile);
}

std::string string_literal(const std::string& word) {
  if (!is_utf8(word)) throw Error(printable(word) + " is not UTF-8, so a configuration cannot hold it", "Rename it");
  return mcp::quote(word);
}

class Document {
 public:
  Document(std::string_view text, const std::string& file)
      : mark_(text.starts_with(byte_order_mark) ? byte_order_mark : ""),
        text_(text.substr(mark_.size())),
        entries_(lower_case(file).ends_with(".toml") ? read_toml_entries(text_, file)
                                                     : read_json_entries(text_, file)) {}

  const std::vector<ServerEntry>& entries() const { return entries_; }

  void wrap(const ServerEntry& entry, const std::string& program, const RunOptions& run) {
    const bool adds_list = entry.args_are == ServerEntry::Args::absent;
    std::string words = "\"run\", " + (adds_list ? string_literal("--server=" + run.server)
                                                 : "\"--server\", " + string_literal(run.server));
    for (const RunFlag& flag : settable_flags) {
      if (!(run.*flag.value).empty()) words += ", " + flag_words(flag.name, run.*flag.value);
    }
    words.append(", \"--\", ").append(spelling(*entry.command));
    replace(entry.command->begin, entry.command->end, string_literal(program));
    if (adds_list) {
      insert(entry.new_args_at, entry.new_args_lead + "[" + words + "]");
    } else if (entry.args.empty()) {
      insert(entry.args_begin + 1, words);
    } else {
      insert(entry.args.front().begin, words.append(",").append(spacing_before(text_, entry.args.front().begin)));
    }
  }

  void set_options(const ServerEntry& entry, const Invocation& invocation, const RunOptions& run) {
    for (const RunFlag& flag : settable_flags) {
      const std::string& value = run.*flag.value;
      const auto given = invocation.option(flag.name);
      if (value.empty() || (given && given->value == value)) continue;
      if (given) {
        const Word& word = entry.args[given->index];
        replace(word.begin, word.end, string_literal(given->is_joined ? std::string(flag.name) + "=" + value : value));
      } else {
        insert(entry.args.front().end, ", " + flag_words(flag.name, value));
      }
    }
  }

  void unwrap(const ServerEntry& entry, const Invocation& invocation) {
    const Word& command = entry.args[invocation.dashes() + 1];
    replace(entry.command->begin, entry.command->end, std::string(spelling(command)));
    const policy::Gap gap = gap_after(command.end);
    const auto name = invocation.option(server_flag);
    if (name && name->is_joined && &command == &entry.args.back() && is_blank(command.end, gap.end) &&
        entry.new_args_at + entry.new_args_lead.size() == entry.args_begin &&
        text_.substr(entry.new_args_at).starts_with(entry.new_args_lead)) {
      return replace(entry.new_args_at, gap.end + 1, "");
    }
    replace(entry.args.front().begin, command.end, "");
    if (!gap.separator) return;
    const bool takes_spacing = &command != &entry.args.back() && is_blank(*gap.separator + 1, gap.end);
    replace(*gap.separator, takes_spacing ? gap.end : *gap.separator + 1, "");
  }

  std::string edited() {
    std::ranges::sort(edits_, {}, &Edit::begin);
    std::string result(mark_);
    size_t copied = 0;
    for (const Edit& edit : edits_) {
      result.append(text_.substr(copied, edit.begin - copied)).append(edit.text);
      copied = edit.end;
    }
    return result.append(text_.substr(copied));
  }

 private:
  struct Edit {
    size_t begin;
    size_t end;
    std::string text;
  };

  static std::string flag_words(std::string_view name, const std::string& value) {
    return mcp::quote(name) + ", " + string_literal(value);
  }
  std::string_view spelling(const Word& word) const { return text_.substr(word.begin, word.end - word.begin); }
  bool is_blank(size_t begin, size_t end) const { return text_.find_first_not_of(" \t\r\n", begin) >= end; }
  void replace(size_t begin, size_t end, std::string text) { edits_.push_back({begin, end, std::move(text)}); }
  void insert(size_t at, std::string text) { replace(at, at, std::move(text)); }

  // Up to a list's next element or its end, past the comments of either format.
  policy::Gap gap_after(size_t at) const {
    policy::Gap gap = policy::skip_gap(text_, at);
    while (text_.at(gap.end) == '#') {
      const policy::Gap next = policy::skip_gap(text_, text_.find('\n', gap.end));
      gap = {next.end, gap.separator ? gap.separator : next.separator};
    }
    return gap;
  }

  std::string_view mark_;
  std::string_view text_;
  std::vector<ServerEntry> entries_;
  std::vector<Edit> edits_;
};

}  // namespace

std::vector<ConfiguredServer> list_servers(std::string_view text, const std::string& file) {
  const Document document(text, file);
  std::vector<ConfiguredServer> servers;
  for (const ServerEntry& entry : document.entries()) servers.push_back(describe(entry, Invocation(entry)));
  return servers;
}

std::string wrap(std::string_view text, const std::string& file, const WrapOptions& options) {
  Document document(text, file);
  // A label follows the agent only within a conversation, so new servers join those that are wrapped already.
  std::map<std::string, RunOptions> neighbours;
  std::vector<const ServerEntry*> unwrapped;
  for (const ServerEntry& entry : document.entries()) {
    const Invocation invocation(entry);
    ConfiguredServer server = describe(entry, invocation);
    if (server.state == State::unwrapped) unwrapped.push_back(&entry);
    if (server.state != State::wrapped) continue;
    if (server.run.conversation.empty()) server.run.conversation = "default";
    neighbours.try_emplace(entry.project, std::move(server.run));
    document.set_options(entry, invocation, options.run);
  }
  for (const ServerEntry* entry : unwrapped) {
    RunOptions& run = neighbours[entry->project];
    for (const RunFlag& flag : settable_flags) {
      if (!(options.run.*flag.value).empty()) run.*flag.value = options.run.*flag.value;
    }
    if (run.conversation.empty()) run.conversation = options.conversation_for(entry->project);
    run.server = server_name(*entry, Invocation(*entry), options.policy);
    document.wrap(*entry, options.program, run);
  }
  return document.edited();
}

std::string unwrap(std::string_view text, const std::string& file) {
  Document document(text, file);
  for (const ServerEntry& entry : document.entries()) {
    if (const Invocation invocation(entry); invocation.is_run()) document.unwrap(entry, invocation);
  }
  return document.edited();
}

std::string to_name(std::string_view text, size_t most) {
  std::string name;
  for (const char c : text) {
    if (name.size() == most) break;
    if (is_name(name + c)) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  return name;
}

}  // namespace papc::setup
