#include "enforcement/portable/access_checker.h"

#include <sys/socket.h>

#include <cstring>

#include "base/text.h"
#include "base/unix_socket.h"
#include "enforcement/held_files.h"
#include "ipc/channel.h"

namespace papc {
namespace {

papc_place get_raised_place(papc_op op, const std::optional<papc_place>& place) {
  return place ? papc_place{papc_raises_by(op, *place), place->flags} : papc_place{};
}

bool is_always_refused(papc_op op, const std::optional<papc_place>& place) {
  return !place || papc_always_refused(op, *place) != 0;
}

std::string_view get_path(const ipc::AccessQuery::File& file) {
  return {file.path.data(), strnlen(file.path.data(), file.path.size())};
}

}  // namespace

AccessChecker::AccessChecker(const EngineContext& context, SupervisorMode mode, Compartment& compartment,
                             int fanotify_group, OpenCache& open_cache, FlowReporter& reporter,
                             std::function<std::set<std::string>()> list_boundaries,
                             std::function<void(uint64_t)> on_mark)
    : connections_(context.connections),
      mode_(mode),
      compartment_(compartment),
      reporter_(reporter),
      open_cache_(open_cache),
      list_boundaries_(std::move(list_boundaries)),
      locks_(compartment, fanotify_group, mode, std::move(on_mark)),
      delegator_(compartment, context.flow_socket),
      query_ready_(context.loop, compartment.init_channel.get(), Event::On::readable,
                   [this] { compartment_.run_or_kill([this] { handle_query(); }); }),
      raises_(context.loop) {
  query_ready_.arm();
}

void AccessChecker::update_mounts() {
  delegator_.revoke();
  open_cache_.update_compartment(compartment_);
  locks_.sync_mounts(list_boundaries_());
}

AccessChecker::Operation::Report AccessChecker::choose_report(papc_op op, papc_place place) const {
  using enum Operation::Report;
  if (papc_is_audited(op, place)) return audited;
  if (!papc_is_reported(place)) return none;
  uint32_t& budget = compartment_.state->read_report_budget;
  if (budget == 0) compartment_.state->has_unreported_reads = 1;
  return budget == 0 ? none : (--budget, unaudited);
}

void AccessChecker::raise_label(Label label, Label cap, RaiseQueue::Done done) {
  const auto attempt = [=, this] {
    papc_verdict verdict = PAPC_UNPLACED;
    compartment_.run_or_kill([&] { verdict = try_raise(label, cap); });
    return verdict;
  };
  raises_.add_raise(attempt, std::move(done));
}

papc_verdict AccessChecker::try_raise(Label label, Label cap) {
  const Label raised = compartment_.get_label() | label;
  if (!label.within(Label(compartment_.get_rights().ceiling))) return PAPC_ABOVE_CEILING;
  if (!raised.within(cap)) return PAPC_WRITE_DOWN;
  if (raised != compartment_.get_label() &&
      !(mode_.is_enforcing() ? delegator_.lock_copies() && locks_.lock_mounts_below(raised)
                             : find_held_file(compartment_).empty()))
    return PAPC_HELD;
  compartment_.add_to_label(raised);
  std::atomic_ref(compartment_.state->cap).fetch_and(cap.bits());
  return PAPC_ALLOW;
}

void AccessChecker::commit_decision(Operation operation, papc_verdict verdict, RaiseQueue::Done done) {
  const Label label(operation.place.label);
  const Label cap = operation.cap;
  RaiseQueue::Done finish = [this, label, before = compartment_.get_label(), pending = std::move(operation),
                             on_done = std::move(done)](papc_verdict result) {
    const bool is_permitted = mode_.permits(result, pending.is_always_refused);
    const bool is_raised = is_permitted && !label.within(before);
    if (is_raised && result != PAPC_ALLOW) compartment_.add_to_label(label);
    const bool is_audited = result != PAPC_ALLOW || is_raised || pending.report == Operation::Report::audited;
    if (is_audited || pending.report == Operation::Report::unaudited) {
      reporter_.report_flow(*compartment_.state,
                            {.compartment = compartment_.cgroup.id(),
                             .label = before.bits(),
                             .object_label = label.bits(),
                             .pid = static_cast<uint32_t>(pending.pid),
                             .kind = static_cast<uint8_t>(pending.kind),
                             .op = static_cast<uint8_t>(pending.op),
                             .verdict = static_cast<uint8_t>(result),
                             .raised = is_raised,
                             .let_through = is_permitted && result != PAPC_ALLOW,
                             .is_unaudited = !is_audited,
                             .traits = static_cast<uint16_t>(pending.place.flags & PAPC_TRAITS),
                             .source_label = pending.source_label.bits()},
                            pending.object, pending.source);
    }
    on_done(is_permitted ? PAPC_ALLOW : result);
  };
  verdict == PAPC_ALLOW ? raise_label(label, cap, std::move(finish)) : finish(verdict);
}

std::optional<papc_place> AccessChecker::find_place(uint64_t mount_id, std::string_view path, uint64_t inode) const {
  return locks_.locate(mount_id, path).transform([&](const Location& location) {
    return compartment_.paths->find_for_descriptor(location, inode);
  });
}

// A mount with no mark holds no place, so all of its files are unlisted.
std::optional<papc_place> AccessChecker::find_place(const ipc::AccessQuery::File& file) const {
  return locks_.is_marked(file.mount) ? find_place(file.mount, get_path(file), file.inode) : papc_place{};
}

void AccessChecker::check_open(const std::string& path, const struct statx& status, pid_t pid, RaiseQueue::Done done) {
  using enum Operation::Report;
  const papc_op op = S_ISDIR(status.stx_mode) ? PAPC_OP_LIST : PAPC_OP_READ;
  const auto place = find_place(status.stx_mnt_id, path, status.stx_ino);
  // Init has already sent a query for its own opens, and that was reported.
  const bool is_init = pid == compartment_.init_pid;
  if (is_init && op == PAPC_OP_READ && !mode_.is_enforcing() && !is_always_refused(op, place)) return done(PAPC_ALLOW);
  const papc_verdict verdict = place ? papc_check_file(compartment_.get_rights(), op, *place) : PAPC_UNPLACED;
  const auto report = place && !is_init ? choose_report(op, *place) : none;
  commit_decision({op, pid, get_raised_place(op, place), path, PAPC_OBJECT_PATH, report, Label(PAPC_ANY_LABEL),
                   is_always_refused(op, place)},
                  verdict, std::move(done));
  if (place && verdict == PAPC_ALLOW && report == none && !is_init)
    open_cache_.add_file(locks_.locate(status.stx_mnt_id, path).value(), status, *place);
}

void AccessChecker::handle_query() {
  ipc::AccessQuery query;
  std::vector<Fd> pidfd;
  if (!receive_message(compartment_.init_channel.get(), query, &pidfd)) return query_ready_.arm(false);
  if (!pidfd.empty()) {
    const std::string details = read_file("/proc/self/fdinfo/" + std::to_string(pidfd.front().get()));
    querying_pid_ = static_cast<pid_t>(to_number(field_of(details, "Pid:")));
  }
  for (auto* file : {&query.file, &query.destination}) file->mount = delegator_.get_original(file->mount);
  if (query.address.bits != 0) return check_address(query);
  query.op >= PAPC_OP_CONNECT ? check_unix_socket(query) : check_file(query);
}

void AccessChecker::send_response(ipc::AccessResponse response, std::optional<ipc::Delegation> delegation) const {
  response.has_delegation = delegation.has_value();
  response.host_pid = querying_pid_;
  send_message(compartment_.init_channel.get(), response, {}, MSG_DONTWAIT);
  if (delegation && !ipc::send(compartment_.init_channel.get(), std::move(*delegation), 0, MSG_DONTWAIT))
    fail("send a delegation to init");
}

RaiseQueue::Done AccessChecker::make_responder() const {
  return [this](papc_verdict verdict) { send_response({verdict}); };
}

void AccessChecker::check_file(const ipc::AccessQuery& query) {
  const papc_op op = query.op;
  const bool is_move = op == PAPC_OP_RENAME || op == PAPC_OP_LINK;
  const ipc::AccessQuery::File& file = is_move ? query.destination : query.file;
  const auto from = find_place(query.file);
  auto place = is_move ? find_place(file) : from;
  papc_verdict verdict = PAPC_UNPLACED;
  if (from && place) {
    if (query.is_special_file) place->flags |= PAPC_IS_SPECIAL;
    verdict = is_move ? papc_check_move(compartment_.get_rights(), op, *from, *place)
                      : papc_check_file(compartment_.get_rights(), op, *place);
    if (verdict == PAPC_ALLOW && mode_.is_enforcing() && papc_is_change(op) &&
        !locks_.is_writable_at(file.mount, Label(place->label)))
      verdict = PAPC_UNPLACED;
  }
  // The host may have created or replaced the place since its mount was made.
  if (verdict == PAPC_UNPLACED && !query.is_retry) {
    update_mounts();
    return send_response({.must_retry = true});
  }
  const papc_place known = place.value_or(papc_place{});
  if (verdict == PAPC_ALLOW && papc_is_change(op) && known.label == 0 && mode_.is_enforcing() &&
      delegator_.count_change())
    return send_response({.must_retry = true}, delegator_.create_delegation(locks_.list_unlabelled_writable_mounts()));
  const bool has_source = is_move && from && place;
  // Init queries a directory only to have a name or an attribute checked.
  const auto report = op == PAPC_OP_LIST ? Operation::Report::none : choose_report(op, known);
  commit_decision({op, querying_pid_, get_raised_place(op, known), std::string(get_path(file)), PAPC_OBJECT_PATH,
                   report, Label(papc_get_cap(op, known)), is_always_refused(op, from) || is_always_refused(op, place),
                   std::string(has_source ? get_path(query.file) : ""), Label(has_source ? from->label : 0)},
                  verdict, make_responder());
}

void AccessChecker::check_unix_socket(const ipc::AccessQuery& query) {
  const std::string_view path = get_path(query.file);
  if (query.op == PAPC_OP_LISTEN && !path.empty()) {
    return commit_decision({.op = query.op, .pid = querying_pid_, .report = Operation::Report::none},
                           papc_check_unix_name(compartment_.get_rights()), make_responder());
  }
  const auto location = locks_.locate(query.file.mount, path);
  const papc_peer peer = location ? compartment_.paths->peer_at(*location) : papc_peer{.flags = PAPC_PEER_HOST};
  commit_decision({.op = query.op,
                   .pid = querying_pid_,
                   .place = {peer.label, peer.flags},
                   .object = std::string(path),
                   .cap = Label(peer.label | peer.accepts)},
                  papc_check_connect(compartment_.get_rights(), &peer), make_responder());
}

// The network programs check and report the call. They only need the raise to come first.
void AccessChecker::check_address(const ipc::AccessQuery& query) {
  compartment_.state->connecting_pid = querying_pid_;
  reporter_.read_process_name(querying_pid_, compartment_.state->connecting_process);
  const papc_peer peer = query.op == PAPC_OP_CONNECT ? connections_.find_peer(query.address)
                                                     : connections_.find_listener(query.address).value_or(papc_peer{});
  if (papc_check_connect(compartment_.get_rights(), &peer) != PAPC_ALLOW) return send_response({});
  const std::string address(reinterpret_cast<const char*>(&query.address), sizeof query.address);
  commit_decision(
      {query.op, querying_pid_, {peer.label, peer.flags}, address, PAPC_OBJECT_ADDRESS, Operation::Report::none},
      PAPC_ALLOW, make_responder());
}

}  // namespace papc
