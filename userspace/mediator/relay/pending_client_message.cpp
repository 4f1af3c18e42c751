#include "mediator/relay/pending_client_message.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <ranges>

#include "base/text.h"
#include "labeling/fingerprint.h"
#include "mediator/relay/overwrite_check.h"

namespace papc {
namespace {

constexpr size_t max_resolved_target_count = 8;

// Assumes that a tool absent from `profile` edits its target, and can reach any destination of the listed tools.
Tool make_strictest_tool(const Profile& profile) {
  Tool strictest{.effect = Effect::edit};
  for (const Tool& tool : profile.tools | std::views::values) {
    if (tool.recipient) strictest.recipient = tool.recipient;
    if (tool.zone == Zone::external) strictest.zone = Zone::external;
  }
  return strictest;
}

}  // namespace

std::vector<std::string_view> get_numeric_ids(const mcp::Message& message) {
  std::vector<std::string_view> parts;
  for (const std::string_view part : {message.id, message.progress_token, message.cancelled}) {
    if (!part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos) parts.push_back(part);
  }
  return parts;
}

PendingClientMessage::PendingClientMessage(Relay& relay, mcp::Message message, Label label, Scanned scanned)
    : relay_(relay),
      deps_(relay.deps),
      identity_(relay.session.identity()),
      message_(std::move(message)),
      label_(label),
      generation_(deps_.active_policy.generation()),
      scanned_(std::move(scanned)) {
  const Profile& profile = relay.server.profile;
  if (message_.method != "tools/call" || profile.tools.empty()) return;
  const auto known = profile.tools.find(message_.name);
  tool_ = known != profile.tools.end() ? &known->second : &unlisted_tool_.emplace(make_strictest_tool(profile));
  targets_ = get_argument_strings(message_, tool_->target);
  if (tool_->target.empty() && relay.server.target_path)
    targets_ = {path_of({*relay.server.target_path}, identity_.home)};
  for (std::string& target : targets_) {
    if (!target.starts_with("~/")) continue;
    target = expand_home(target, identity_.home);
    is_home_relative_ = true;
  }
  if (tool_->recipient) {
    const auto named =
        unlisted_tool_ ? std::vector<std::string>() : get_argument_strings(message_, {*tool_->recipient});
    // Several recipients, or no readable one, count as an unknown recipient.
    recipient_ = named.size() == 1 && !named.front().empty() ? named.front() : "(unknown)";
  }
}

PendingClientMessage::PendingClientMessage(Relay& relay, mcp::OwnedMessage rebuilt, Label label)
    : PendingClientMessage(relay, std::move(rebuilt.message), label, {}) {
  bytes_ = std::move(rebuilt.bytes);
  is_rebuilt_ = true;
}

void PendingClientMessage::copy_message() {
  if (bytes_) return;
  mcp::OwnedMessage copy = deps_.inspector.own(std::string(message_.text)).value();
  bytes_ = std::move(copy.bytes);
  message_ = std::move(copy.message);
  scanned_ = {.payload_hash = scanned_.payload_hash};  // the findings refer to the former buffer
  if (!check_) return;
  TransferRequest request;
  set_payload(request);
  check_->rebind_payload(request);
}

void PendingClientMessage::set_payload(TransferRequest& request) const {
  request.transfer.payload = message_.text;
  request.transfer.exempt = get_numeric_ids(message_);
  request.transfer.scanned = scanned_;
  request.subject = message_.method == "tools/call" ? message_.arguments
                    : message_.params.empty()       ? message_.result
                                                    : message_.params;
}

std::vector<std::string> PendingClientMessage::get_argument_strings(const mcp::Message& message,
                                                                    const std::vector<std::string>& pointers) const {
  std::vector<std::string> found;
  for (const std::string& pointer : pointers)
    found.append_range(deps_.inspector.strings_at(message.arguments, pointer) | std::views::as_rvalue);
  return found;
}

// Returns nullopt if the destination is unknown, or the kernel will refuse the write at any label.
std::optional<Destination> PendingClientMessage::find_target_destination(size_t index) const {
  const Policy& policy = deps_.policy;
  const std::string& target = targets_[index];
  if (!is_absolute_path(target)) {
    return tool_->effect == Effect::send ? std::optional(peer_named(policy, identity_.actor, target, tool_->channel))
                                         : std::nullopt;
  }
  if (index < resolved_targets_.size()) {
    const papc_place place = resolved_targets_[index].place;
    if ((place.flags & PAPC_WRITABLE) == 0) return {};
    return store_at(policy, identity_.actor, Label(place.label), tool_->channel, get_zone(place));
  }
  const Place* place = place_spelt(policy, std::filesystem::path(target).lexically_normal().native(), identity_.home);
  return place != nullptr ? std::optional(store_at(policy, identity_.actor, place->label, tool_->channel, place->zone))
                          : std::nullopt;
}

Destination PendingClientMessage::get_destination() const {
  const Policy& policy = deps_.policy;
  // The default destination is the server, which is raised to the message's label.
  Destination own{.label = deps_.conversations.clearance(identity_.conversation, *identity_.principal) | label_,
                  .privilege = identity_.principal->privilege,
                  .reader = identity_.actor};
  if (tool_ == nullptr || tool_->effect == Effect::read) return own;
  own.channel = tool_->channel;

  std::optional<Destination> lowest;
  const auto meet = [&](const std::optional<Destination>& other) {
    if (!other) return;
    const Label both = lowest ? lowest->label & other->label : other->label;
    if (!lowest || other->zone > lowest->zone) lowest = other;
    lowest->label = both;
  };
  if (tool_->recipient) meet(recipient_named(policy, identity_.actor, recipient_, tool_->channel));
  for (size_t i = 0; i < std::min(targets_.size(), max_resolved_target_count); ++i) meet(find_target_destination(i));
  if (tool_->target.empty() && relay_.server.target_peer)
    meet(peer_named(policy, identity_.actor, *relay_.server.target_peer, tool_->channel));
  if (!lowest && tool_->zone == Zone::external)
    meet(store_at(policy, identity_.actor, {}, tool_->channel, Zone::external));
  Destination chosen = lowest.value_or(own);
  chosen.zone = tool_->zone.value_or(chosen.zone);
  return chosen;
}

bool PendingClientMessage::may_overwrite_redacted_file() const {
  const bool may_overwrite = tool_ == nullptr || unlisted_tool_ ? message_.method == "tools/call"
                                                                : tool_->effect == Effect::replace || is_move(*tool_);
  return may_overwrite && relay_.redactions.has_entries();
}

// The kernel enforces labels wherever a call leads, but not channels and zones, so an unknown one counts as forbidden.
bool PendingClientMessage::may_reach_forbidden_destination(const Item& item) const {
  if (unlisted_tool_) return !item.forbidden_channels.empty() || !item.forbidden_zones.empty();
  if (tool_ == nullptr || tool_->channel != Channel::workspace || tool_->effect == Effect::read ||
      tool_->effect == Effect::send || tool_->zone || item.forbidden_zones.empty()) {
    return false;
  }
  const auto is_resolved = [](const ipc::ResolvedPath& file) { return !file.path.empty(); };
  const auto is_forbidden = [&](const Place& place) {
    return place.writable && item.forbidden_zones.contains(place.zone);
  };
  return std::ranges::count_if(resolved_targets_, is_resolved) < std::ssize(targets_) &&
         std::ranges::any_of(deps_.policy.places, is_forbidden);
}

void PendingClientMessage::check_transfer() {
  TransferRequest request = make_request_from_agent(identity_, label_, get_destination());
  set_payload(request);
  request.tool = message_.name.empty() ? message_.method : message_.name;
  request.target = targets_.empty() ? "" : targets_.back();
  request.recipient = recipient_;
  check_.emplace(deps_, identity_, request);
  const auto is_restricted = [&](unsigned item) { return may_reach_forbidden_destination(deps_.policy.items[item]); };
  if (std::ranges::none_of(check_->get_decision().items, is_restricted)) return;
  request.transfer.destination.abstract_only = true;
  check_.emplace(deps_, identity_, std::move(request));
}

// The risk score uses the lexical path. Before a release or substitution, the supervisor resolves each target. Returns
// false while that is pending.
bool PendingClientMessage::resolve_targets() {
  const size_t index = resolved_targets_.size();
  if (is_resolving_) return false;
  if (index == std::min(targets_.size(), max_resolved_target_count) || !is_absolute_path(targets_[index])) return true;
  // The file must not change between its resolution and the write.
  if (check_->is_substituted() && relay_.pool.has_conflicting_call(nullptr, true)) return false;
  is_resolving_ = true;
  relay_.pool.primary().tracker.resolve_path(
      targets_[index], callback_guard_.guard(relay_.session.get_error_boundary().wrap([this](ipc::ResolvedPath file) {
        resolved_targets_.push_back(std::move(file));
        is_resolving_ = false;
        relay_.session.step();
      })));
  return false;
}

// A message that was queued across a reload or a lease change is decided again.
void PendingClientMessage::reset_decision() {
  generation_ = deps_.active_policy.generation();
  callback_guard_ = {};
  resolved_targets_.clear();
  fetched_argument_names_.reset();
  replacement_.reset();
  check_.reset();
  is_resolving_ = is_decided_ = false;
}

bool PendingClientMessage::decide() {
  const bool is_lease_changed =
      check_ && check_->get_transfer().narrowed != deps_.conversations.at(identity_.conversation).is_narrowed();
  if (generation_ != deps_.active_policy.generation() || is_lease_changed) reset_decision();
  if (is_decided_) return true;
  if (!check_) check_transfer();
  const bool writes = tool_ != nullptr && tool_->effect != Effect::read;
  if (writes &&
      (!label_.empty() || !check_->get_decision().items.empty() || check_->get_decision().action != Action::allow)) {
    if (!resolve_targets()) return false;
    check_transfer();
  }
  const Decision& decision = check_->get_decision();
  const bool may_overwrite = may_overwrite_redacted_file();
  if (may_overwrite && !resolve_targets()) return false;
  if (decision.form == Decision::Form::words && !unlisted_tool_ && !fetch_argument_names()) return false;
  is_decided_ = true;

  if (message_.method == "tools/call") check_->check_leased_tool();
  if (writes && tool_->recipient) check_->check_edge();
  const bool is_released = decision.action != Action::allow && !decision.released.empty();
  if (unlisted_tool_ && (check_->is_substituted() || is_released)) {
    check_->withhold("unlisted-tool", fmt::format("the tool is not in servers.{}.profile, so no safe view can be sent",
                                                  identity_.server));
  }
  if (check_->is_substituted()) build_replacement();
  if (writes && check_->passes()) check_existing_content();
  if (may_overwrite && decision.action != Action::block) check_redacted_files();
  if (check_->apply_enforcement_mode() || !check_->passes()) replacement_.reset();
  return true;
}

ReleasedArguments PendingClientMessage::make_released_arguments() const {
  const std::set<std::string>& names =
      fetched_argument_names_ ? *fetched_argument_names_ : relay_.catalogue.at(message_.name).argument_names;
  return release_arguments(deps_.policy, relay_.server, *tool_, message_.arguments, names, check_->get_decision().text);
}

// Queries the released call's receiver for the tool's argument names, if they are unknown. Returns false while that is
// pending.
bool PendingClientMessage::fetch_argument_names() {
  if (!deps_.mode.sends_safe_views() || relay_.catalogue.at(message_.name).has_argument_names ||
      !make_released_arguments().is_unknown_name)
    return true;
  const BackendPool::Route route = relay_.pool.route(check_->get_decision().carries, true);
  if (!route.failure.empty()) {
    check_->withhold("no-server", route.failure);
    return true;
  }
  if (route.backend == nullptr) return false;
  const mcp::Catalogue* catalogue =
      route.backend->tool_list_query.get_catalogue(mcp::get_required_meta(message_, !relay_.session.is_nested()));
  if (catalogue == nullptr) return false;
  fetched_argument_names_ = catalogue->at(message_.name).argument_names;
  return true;
}

void PendingClientMessage::build_replacement() {
  const Decision& decision = check_->get_decision();
  if (decision.form == Decision::Form::words) return build_released_call();
  replacement_ = deps_.inspector.own(decision.text);
  const mcp::Message* changed = replacement_ ? &replacement_->message : nullptr;
  if (changed == nullptr || changed->id != message_.id || changed->method != message_.method ||
      changed->name != message_.name) {
    return check_->withhold("invalid-safe-view");
  }
  std::vector<std::string> addresses = tool_ != nullptr ? tool_->target : std::vector<std::string>();
  if (tool_ != nullptr && tool_->recipient) addresses.push_back(*tool_->recipient);
  if (get_argument_strings(*changed, addresses) != get_argument_strings(message_, addresses)) {
    check_->withhold("item-in-target", "replacing them would change where it goes");
  }
}

void PendingClientMessage::build_released_call() {
  const Decision& decision = check_->get_decision();
  const ReleasedArguments released = make_released_arguments();
  if (released.json.empty()) {
    check_->withhold(
        "unlisted-argument",
        fmt::format(
            "only the policy's own words may go on, while the argument {} is {}",
            printable(deps_.decision_engine.without_items(deps_.decision_engine.truncate(released.unlisted, NAME_MAX))),
            released.is_unknown_name ? "in neither the tool's inputSchema nor its profile"
                                     : fmt::format("not among servers.{}.release_values", identity_.server)));
    return;
  }
  const bool trusted = !relay_.session.is_nested();
  const std::string id = trusted ? std::string(message_.id) : relay_.released_call_ids.generate_id();
  replacement_ = deps_.inspector.own(mcp::tool_call(id, message_.name, released.json, mcp::meta_of(message_, trusted)));
  // A release value may itself hold an item, and so may the client's own metadata.
  Transfer again = check_->get_transfer();
  again.label = decision.carries;
  again.payload = replacement_ ? replacement_->message.text : "";
  again.exempt = replacement_ ? get_numeric_ids(replacement_->message) : again.exempt;
  if (!replacement_ || message_.id.empty() || !deps_.decision_engine.decide(again).unauthorised.empty())
    return check_->withhold("invalid-safe-view");
  // The arguments already equal the safe view, so there is nothing to quarantine or report.
  if (released.json != canonical_json(message_.arguments.empty() ? "{}" : message_.arguments)) return;
  check_->allow_unchanged();
}

void PendingClientMessage::check_existing_content() {
  // Under `abstract`, a call that equals its safe view must still not overwrite a file.
  const bool substitutes = replacement_.has_value();
  if (substitutes && tool_->effect == Effect::edit && (check_->is_substituted() || !tool_->payload.empty())) {
    check_->withhold("would-edit", "a safe view never changes what is already there");
  }
  if (tool_->effect != Effect::replace) return;
  const auto is_replaceable = [&](const ipc::ResolvedPath& file) {
    return file.content_hash.empty() ||
           deps_.vault.redactions.is_substitution(make_path_key(deps_.hash, file.path), file.content_hash);
  };
  if (substitutes && (resolved_targets_.size() != targets_.size() || targets_.empty() ||
                      !std::ranges::all_of(resolved_targets_, is_replaceable))) {
    check_->withhold("would-overwrite",
                     "a safe view may only create a file, or replace an earlier safe view, at an absolute path");
  }
}

void PendingClientMessage::check_redacted_files() {
  const Policy& policy = deps_.policy;
  auto explanation =
      tool_ == nullptr || unlisted_tool_
          ? check_unlisted_overwrite(policy, relay_.redactions, relay_.server.profile, message_.arguments)
          : check_overwrite(policy, relay_.redactions,
                            {*tool_, targets_, resolved_targets_, is_home_relative_, message_.arguments});
  if (explanation) check_->block("would-lose-original", std::move(*explanation));
}

void PendingClientMessage::record_file_changes() {
  // A move between filesystems changes the file's identity.
  Redactions& redactions = relay_.redactions;
  if (tool_ != nullptr && is_move(*tool_) && resolved_targets_.size() > 1 &&
      (redactions.contains_path(resolved_targets_.front().path) ||
       redactions.contains_identity(resolved_targets_.front()))) {
    redactions.add_file(resolved_targets_.back());
  }
  if (!replacement_ || tool_ == nullptr || tool_->effect != Effect::replace) return;
  for (const std::string& payload : get_argument_strings(replacement_->message, tool_->payload)) {
    for (const ipc::ResolvedPath& file : resolved_targets_)
      deps_.vault.redactions.add_substitution(make_path_key(deps_.hash, file.path), fingerprint(payload));
  }
}

}  // namespace papc
