#include "mediation/explanation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "mcp/json_text.h"
#include "mediation/event.h"

namespace papc {
namespace {

constexpr size_t max_explained_refusal_count = 5;

class Explainer {
 public:
  explicit Explainer(const Situation& situation) : situation_(situation), policy_(situation.policy) {}

  std::string owners(Label label) const { return policy_.join(label, ", "); }

  // A path above the compartment's label is shown only if the agent's request contains it.
  std::string object_of(const Flow& flow) const {
    if (flow.object.empty()) return flow.op >= PAPC_OP_CONNECT ? "a Unix socket" : "a file";
    if (flow.is_address || flow.object_label.within(flow.label) || situation_.request.contains(flow.object)) {
      return printable(flow.object);
    }
    const Place* place = place_spelt(policy_, flow.object, situation_.home);
    if (place == nullptr) return "a file";
    const std::string root = path_of(*place, situation_.home);
    return (root == flow.object ? "" : "a file in ") + printable(root);
  }

  Reason held(const std::string& file, Label label) const {
    return {fmt::format("the server would take on data of {} while it has {} open for writing", owners(label),
                        file.empty() ? "a lower file" : printable(file)),
            "Have the server close that file (a database keeps its files open even when idle), or move the file to a "
            "place with that label"};
  }

  Reason narrowed() const {
    return {"the conversation's lease has been narrowed, since untrusted content entered it",
            "A person can run `papc lease restore " + situation_.conversation + "`"};
  }

  Reason uncleared(Label label) const {
    const Label missing = label - situation_.clearance;
    if (missing.empty() && situation_.narrowed && policy_.lease.remove.contains(Right::raises)) return narrowed();
    if (missing.empty()) {
      return {fmt::format("it holds data of {}, and this server's output goes to a lower file, FIFO or Unix socket",
                          owners(label - situation_.ceiling)),
              "Send the output to a place with that label, or start the server anew"};
    }
    return {
        fmt::format("it holds data of {}, for which the principal \"{}\" is not cleared", owners(missing),
                    situation_.principal.name),
        fmt::format("Use a cleared principal with --as, have an approver run `papc grant {} --conversation {}`, or add "
                    "{} to principals.{}.clearance in the policy",
                    policy_.join(missing, " "), situation_.conversation, as_json(missing), situation_.principal.name)};
  }

  Reason reason_for(const Refusal& refusal) const {
    const Flow& flow = refusal.flow;
    const bool is_peer = flow.op >= PAPC_OP_CONNECT;
    switch (flow.verdict) {
      case PAPC_ABOVE_CEILING:
        return uncleared(flow.object_label);
      case PAPC_WRITE_DOWN:
        return {fmt::format("this server holds data of {}, and that {} is {}", owners(flow.label - flow.object_label),
                            is_peer ? "peer" : "place",
                            flow.object_label.empty() ? "unlabelled" : "labelled only " + owners(flow.object_label)),
                (is_peer ? fmt::format("Add \"accepts\": {} to the peer in the policy. ",
                                       as_json(flow.label - flow.object_label))
                         : place_for(flow.label)) +
                    start_clean()};
      case PAPC_HELD:
        return held(refusal.held_file, flow.object_label - flow.label);
      case PAPC_READ_ONLY:
        return {"its place is read-only", R"(Set "writable": true on the place in the policy)"};
      case PAPC_UNLISTED:
        return {"the policy lists no place there, and only listed places are writable",
                fmt::format(R"(Add {{"path": {}, {}"writable": true}} to the policy's places)",
                            mcp::quote(printable(place_to_list(flow.object))),
                            flow.label.empty() ? "" : "\"label\": " + as_json(flow.label) + ", ")};
      case PAPC_HIDDEN:
        return {"the policy and papc's state are closed to servers", ""};
      case PAPC_CROSS_LABEL:
        return {"the old name and the new one have different labels",
                "Copy the file instead, which can only go upward"};
      case PAPC_ANCHORED:
        return {"it would create, move or remove a place or the way to one", "Do that outside papc"};
      case PAPC_LINKED:
        return {"the file has a hard link under another label", "Replace one of its names with a copy, outside papc"};
      case PAPC_SPECIAL_FILE:
        return {"a server's FIFOs and sockets must be in its own /tmp, or in an unlabelled writable place", ""};
      case PAPC_NO_ROOM:
        return {fmt::format("the server has too many files open for writing (the limit is {})", PAPC_MAX_HELD),
                "Have it close some"};
      case PAPC_HOST_SERVICE:
        return {"it is on this host and is not a listed peer, and a local service could act for the server",
                flow.object.empty() ? ""
                                    : fmt::format(R"(Add {{"address": {}}} to the policy's peers)",
                                                  mcp::quote(printable(flow.object)))};
      case PAPC_PEER_ADDRESS:
        return {"that port belongs to a listed peer", R"(Choose another port, or set "listen": true on the peer)"};
      case PAPC_PUBLIC_NAME:
        return {"this server holds data of " + owners(flow.label) + ", and all of the host can read a socket's name",
                "Have it listen on loopback, or use a socket pair"};
      case PAPC_NARROWED:
        return narrowed();
      case PAPC_UNREAD:
        return {"the peer holds data of " + owners(flow.object_label) + ", and the server has not connected to it",
                "Have the server connect its socket first"};
      default:
        return {"its place cannot be told: the path is too long, or its directory or mount has been moved",
                "Start the server anew"};
    }
  }

  std::string start_clean() const {
    return fmt::format("To start clean, a person can run `{}` and clear the chat",
                       end_command(situation_.conversation));
  }

  // The source and the abstraction of each owner in `label`.
  std::string background(Label label) const {
    std::string text;
    for (unsigned i = 0; i < policy_.owners.size(); ++i) {
      const Owner& owner = policy_.owners[i];
      if (!Label::of_owner(i).within(label)) continue;
      const auto source = situation_.sources.find(owner.name);
      if (source != situation_.sources.end() && !source->second.empty())
        text += fmt::format("\nRead from {}: {}.", owner.name, source->second);

      text += fmt::format("\nWhat {} allows to be said: {}", owner.name, owner.abstraction);
    }
    return text;
  }

  static std::string paragraph(const std::string& what, const Reason& reason, const std::string& background) {
    return fmt::format("papc refused to {}: {}.{}{}", what, reason.cause, background,
                       reason.remedy.empty() ? "" : "\nWhat to do: " + reason.remedy + ".");
  }

 private:
  std::string as_json(Label label) const { return "[\"" + policy_.join(label, "\", \"") + "\"]"; }

  // Never suggests the home directory or an ancestor, since files there are executed outside any compartment.
  std::string_view place_to_list(std::string_view path) const {
    return is_within(situation_.home, parent_of(path)) ? path : parent_of(path);
  }

  std::string place_for(Label label) const {
    for (const Place& place : policy_.places) {
      if (place.writable && label.within(place.label) && place.label.within(situation_.ceiling))
        return "Write it under " + printable(path_of(place, situation_.home)) + ". ";
    }
    return fmt::format("Add a writable place with \"label\": {} to the policy. ", as_json(label));
  }

  const Situation& situation_;
  const Policy& policy_;
};

}  // namespace

bool Refusal::concerns_a_label() const {
  return flow.verdict == PAPC_ABOVE_CEILING || flow.verdict == PAPC_WRITE_DOWN || flow.verdict == PAPC_HELD ||
         flow.verdict == PAPC_UNREAD || flow.verdict == PAPC_LINKED || flow.verdict == PAPC_NARROWED;
}

Reason reason_for(const Situation& situation, const Refusal& refusal) {
  return Explainer(situation).reason_for(refusal);
}

std::string explain(const Situation& situation, std::span<const Refusal> refusals) {
  const Explainer explainer(situation);
  std::vector<std::string> paragraphs;
  for (const bool of_labels : {true, false}) {
    for (const Refusal& refusal : refusals) {
      if (refusal.concerns_a_label() != of_labels) continue;
      const Flow& flow = refusal.flow;
      const Label involved = flow.verdict == PAPC_WRITE_DOWN      ? flow.label - flow.object_label
                             : flow.verdict == PAPC_ABOVE_CEILING ? flow.object_label - flow.label
                                                                  : Label();
      const char* preposition =
          flow.op == PAPC_OP_CONNECT || flow.op == PAPC_OP_SEND || flow.op == PAPC_OP_RENAME || flow.op == PAPC_OP_LINK
              ? " to "
          : flow.op == PAPC_OP_RECEIVE ? " from "
          : flow.op == PAPC_OP_LISTEN  ? " at "
                                       : " ";
      std::string text = Explainer::paragraph(std::string(verb_of(flow.op)) + preposition + explainer.object_of(flow),
                                              explainer.reason_for(refusal), explainer.background(involved));
      if (refusal.shared) text += "\nSeveral calls were in flight, so this may concern another of them.";
      if (!std::ranges::contains(paragraphs, text)) paragraphs.push_back(std::move(text));
    }
  }
  if (paragraphs.size() > max_explained_refusal_count) {
    paragraphs.resize(max_explained_refusal_count);
    paragraphs.emplace_back("There were more refusals: `papc audit log` lists them.");
  }
  return fmt::format("{}", fmt::join(paragraphs, "\n\n"));
}

std::string explain_undelivered(const Situation& situation, Label label, papc_verdict verdict,
                                const std::string& held_file) {
  const Explainer explainer(situation);
  Reason reason = verdict == PAPC_HELD            ? explainer.held(held_file, label)
                  : verdict == PAPC_ABOVE_CEILING ? explainer.uncleared(label)
                                                  : Reason{"the receiver has ended", ""};
  if (!reason.remedy.empty()) reason.remedy += ". " + explainer.start_clean();
  return Explainer::paragraph("pass on a message of this conversation", reason, explainer.background(label));
}

std::string_view verb_of(papc_op op) {
  constexpr std::array<std::string_view, PAPC_OP_RECEIVE + 1> verbs{
      "read",   "list",   "readlink", "watch",   "write",  "change", "create", "mkdir",
      "remove", "rename", "link",     "connect", "listen", "send",   "receive"};
  return verbs.at(op);
}

std::string_view name_of(papc_verdict verdict) {
  constexpr std::array<std::string_view, PAPC_UNREAD + 1> names{
      "",        "above-ceiling", "write-down",   "held-file",   "read-only",    "unlisted",
      "hidden",  "cross-label",   "anchored",     "hard-link",   "special-file", "unplaced",
      "no-room", "host-service",  "peer-address", "public-name", "narrowed",     "unread-peer"};
  return names.at(verdict);
}

std::string end_command(const std::string& conversation) {
  return "papc conversation end" + (conversation == "default" ? "" : " " + conversation);
}

}  // namespace papc
