// `audit log`, `audit why` and `audit verify`.
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "cli/audit_lines.h"
#include "cli/moment.h"
#include "cli/requests.h"

namespace papc::cli {
namespace {

using nlohmann::json;

// Flows name files as the kernel found them, with links followed.
std::string real_path(const std::string& given) {
  const std::filesystem::path absolute = std::filesystem::absolute(given);
  std::error_code error;
  std::string path = std::filesystem::weakly_canonical(absolute, error);
  if (error) path = absolute.lexically_normal();
  if (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

json request_for(const char* command, const AuditOptions& options) {
  json request{{"command", command}, {"after", options.after}, {"follow", options.follow}};
  const auto set = [&](const char* key, const std::string& value) {
    if (!value.empty()) request[key] = value;
  };
  set("owner", options.owner);
  set("principal", options.principal);
  set("conversation", options.conversation);
  set("server", options.server);
  set("verdict", options.verdict);
  set("kind", options.kind);
  const std::string& peer = options.peer;
  const bool is_bare_ipv6 = peer.find(':') != peer.rfind(':') && peer.find_first_of("[/") == std::string::npos;
  set("peer", is_bare_ipv6 ? "[" + peer + "]" : peer);
  if (!options.since.empty()) request["since"] = parse_moment(options.since);
  if (!options.until.empty()) request["until"] = parse_moment(options.until);
  if (!options.user.empty()) request["uid"] = uid_of(options.user);
  if (!options.path.empty()) {
    const std::string path = real_path(options.path);
    request["path"] = std::vector<uint8_t>(path.begin(), path.end());
  }
  return request;
}

// Holds each call back until its result has come, so that its flows print under it.
class CallTree {
 public:
  CallTree() = default;
  CallTree(const CallTree&) = delete;
  CallTree& operator=(const CallTree&) = delete;
  ~CallTree() { print(SIZE_MAX); }

  void add(const json& record) {
    bool placed = false;
    for (const json& call : record.at("calls")) {
      const auto group = groups_.find(call.get<int64_t>());
      if (group == groups_.end()) continue;
      group->second.text += lines_.nested(record) + "\n";
      group->second.open &= record.at("kind") != "result";
      placed = true;
    }
    if (!placed)
      groups_[record.at("id")] = {lines_.whole(record) + "\n",
                                  record.at("kind") == "call" && record.at("verdict") == "allowed"};
    ++held_;
    print(held_ < most_held ? 0 : groups_.size() / 2 + 1);
  }

 private:
  struct Group {
    std::string text;
    bool open;
  };
  static constexpr size_t most_held = 50'000;

  // Prints the finished groups at the front, and at least `forced` groups.
  void print(size_t forced) {
    if (forced > 0) held_ = 0;
    for (size_t done = 0; !groups_.empty() && (done < forced || !groups_.begin()->second.open); ++done) {
      static_cast<void>(std::fputs(groups_.extract(groups_.begin()).mapped().text.c_str(), stdout));
    }
  }

  AuditLines lines_;
  std::map<int64_t, Group> groups_;
  size_t held_ = 0;
};

// What a record brought data to. Each release and review stands alone.
std::string destination_of(const json& record) {
  const std::string kind = record.at("kind");
  const auto fields = [&](std::initializer_list<const char*> keys) {
    std::string joined;
    for (const char* key : keys) joined += fmt::format("{}={} ", key, record.at(key).dump());
    return joined;
  };
  if (kind == "flow") return fields({"object"});
  if (kind == "call") return fields({"recipient"});
  if (kind == "raise" && record.at("operation") == "conversation") return fields({"uid", "conversation"});
  if (kind == "raise" || kind == "launch") return fields({"uid", "conversation", "server"});
  return fields({"id"});
}

int trace_forward(const Common& common, AuditOptions options) {
  const std::string owner = std::exchange(options.owner, "");
  json request = request_for("audit log", options);
  request["reached"] = owner;
  AuditLines lines;
  std::set<std::string> destinations;
  size_t releases = 0;
  const int status = ask(common, request, [&](const json& record) {
    releases += record.at("kind") == "release" ? 1 : 0;
    if (destinations.insert(destination_of(record)).second) fmt::print("{}\n", lines.whole(record));
  });
  if (common.json) return status;
  if (destinations.empty()) {
    fmt::print("No record that you may see carries data of {}.\n", owner);
  } else {
    fmt::print("Data of {} was released {} time(s).\n", owner, releases);
  }
  return status;
}

const char* explain_stop(const std::string& stop) {
  if (stop == "other-user") return "it came from another user's records, which root can follow";
  if (stop == "withheld") return "you are not cleared to see where it came from";
  return "what came before it may have been removed by retention";
}

}  // namespace

int audit_log(const Common& common, const AuditOptions& options) {
  const json request = request_for("audit log", options);
  if (options.follow) {
    static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
    AuditLines lines;
    return ask(common, request, [&](const json& record) { fmt::print("{}\n", lines.whole(record)); });
  }
  CallTree tree;
  return ask(common, request, [&](const json& record) { tree.add(record); });
}

int audit_why(const Common& common, const AuditOptions& options) {
  if (!options.owner.empty()) return trace_forward(common, options);
  json request = request_for("audit why", options);
  request["id"] = options.id;
  if (options.conversation.empty() && options.path.empty() && options.peer.empty()) request["objected_to"] = true;
  AuditLines lines;
  bool has_chain = false;
  const int status = ask(common, request, [&](const json& record) {
    has_chain = true;
    const auto causes = record.at("causes").get<std::vector<int64_t>>();
    fmt::print("{}{}\n", lines.whole(record), causes.empty() ? "" : fmt::format("  <- #{}", fmt::join(causes, ", #")));
    if (const std::string stop = record.at("stops"); !stop.empty()) fmt::print("    ({})\n", explain_stop(stop));
  });
  if (!has_chain && !common.json)
    fmt::print("The audit holds no raise of \"{}\" since it last ended.\n", options.conversation);
  return status;
}

int audit_verify(const Common& common, const std::optional<std::string>& head) {
  json request{{"command", "audit verify"}};
  if (head) request["head"] = *head;
  return ask(common, request, [](const json& result) {
    for (const json& fault : result.at("faults")) fmt::print("fault: {}\n", fault.get<std::string>());
    if (!result.at("intact"))
      return fmt::print("The audit is not intact. Copy the state directory before anything else changes it.\n");
    fmt::print("The audit is intact: {} records, after {} removed by retention.\n", result.at("records").dump(),
               result.at("retired").dump());
    if (result.at("given_head_retired"))
      fmt::print("The given head was among those removed, so it was not compared.\n");
    fmt::print("head: {}\n", result.at("head").get<std::string>());
  });
}

}  // namespace papc::cli
