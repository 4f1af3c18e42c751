#include "audit/why.h"

#include <algorithm>
#include <map>

#include "audit/meaning.h"
#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

bool same_conversation(const Record& one, const Record& other) {
  return one.uid == other.uid && one.conversation == other.conversation;
}

class Tracer {
 public:
  Tracer(AuditReader& reader, const Viewer& viewer) : reader_(reader), viewer_(viewer) {}

  void trace(const Record& start) {
    add(start);
    if (start.kind == RecordKind::launch && start.is_objected_to()) {
      for (const Record& raise : label_of(start, start.id)) {
        link(start, raise);
        trace(raise);
      }
      return;
    }
    std::string owners = start.kind == RecordKind::raise ? start.object_label : start.label;
    if (is_read(start)) owners += "," + start.object_label;
    for (const std::string_view owner : split(owners, ',')) {
      // The owners that the destination has too played no part in a write-down.
      if (start.reason != "write-down" || !has_owner(start.object_label, owner)) follow(start, owner);
    }
  }

  // The raises of `member`'s conversation since it last ended.
  std::vector<Record> label_of(const Record& member, int64_t before) {
    std::vector<Record> raises;
    history(member, before, [&](const Record& found) {
      if (is_conversation_raise(found)) raises.push_back(found);
      return false;
    });
    return raises;
  }

  std::vector<Cause> chain() {
    std::vector<Cause> causes;
    causes.reserve(found_.size());
    for (auto& [id, cause] : found_) causes.push_back(std::move(cause));
    return causes;
  }

 private:
  Cause& add(const Record& record) {
    const auto [place, is_new] = found_.try_emplace(record.id);
    if (is_new) place->second.entry = reader_.entry(record, viewer_);
    return place->second;
  }

  void link(const Record& effect, const Record& cause) {
    std::vector<int64_t>& causes = add(effect).causes;
    if (!std::ranges::contains(causes, cause.id)) causes.push_back(cause.id);
    add(cause);
  }

  std::optional<Record> stop(const Record& at, const char* reason) {
    add(at).stops = reason;
    return {};
  }

  void follow(Record effect, std::string_view owner) {
    while (auto cause = cause_of(effect, owner)) {
      if (cause->id >= effect.id) return;  // only in a store that has been tampered with
      if (!viewer_.sees(*cause)) {
        stop(effect, "other-user");
        return;
      }
      link(effect, *cause);
      effect = std::move(*cause);
    }
  }

  std::optional<Record> cause_of(const Record& effect, std::string_view owner) {
    if (is_read(effect) && has_owner(effect.object_label, owner)) return write_before(effect);
    if (is_server_raise(effect)) return effect.object.empty() ? conversation_source(effect, owner) : flow_of(effect);
    if (effect.kind == RecordKind::launch) return conversation_source(effect, owner);
    if (is_conversation_raise(effect)) {
      if (auto message = message_of(effect, owner)) return message;
      return server_source(effect, owner);
    }
    if (!has_owner(effect.label, owner)) return {};
    if (auto source = server_source(effect, owner)) return source;
    return conversation_source(effect, owner);
  }

  std::optional<Record> write_before(const Record& read) {
    if (!viewer_.is_cleared_for(read)) return stop(read, "withheld");
    for (const int64_t id : read.parents) {
      auto parent = reader_.record(id);
      if (!parent) stop(read, "retired");
      if (parent && is_write(*parent) && parent->object == read.object) return parent;
    }
    return {};
  }

  // A raise is recorded straight after its flow, and names the object itself in case that was lost.
  std::optional<Record> flow_of(const Record& raise) {
    auto flow = reader_.record(raise.id - 1);
    const bool fits = flow && flow->kind == RecordKind::flow && flow->compartment == raise.compartment &&
                      flow->object == raise.object;
    return fits ? flow : std::nullopt;
  }

  // A raise by a mailbox message has the call that sent it as a parent.
  std::optional<Record> message_of(const Record& raise, std::string_view owner) {
    for (const int64_t parent : raise.parents) {
      auto sent = reader_.record(parent);
      if (sent && sent->kind == RecordKind::call && !same_conversation(*sent, raise) && has_owner(sent->label, owner))
        return sent;
    }
    return {};
  }

  // The raise or launch that gave the owner to `effect`'s compartment.
  std::optional<Record> server_source(const Record& effect, std::string_view owner) {
    if (effect.compartment == 0) return {};
    auto source =
        reader_.find_before(effect.id, {{term(Field::server_label, effect.compartment)}}, [&](const Record& found) {
          return found.compartment == effect.compartment &&
                 (found.kind == RecordKind::launch || (is_server_raise(found) && has_owner(found.object_label, owner)));
        });
    if (!source) return has_retired_records() ? stop(effect, "retired") : std::nullopt;
    return has_owner(source->label, owner) ? source : std::nullopt;
  }

  // A server that another started inherits what that one has read, which the conversation may not have been shown.
  std::optional<Record> conversation_source(const Record& effect, std::string_view owner) {
    std::optional<Record> source;
    history(effect, effect.id, [&](const Record& found) {
      if (!has_owner(found.object_label, owner)) return false;
      if (!source || is_conversation_raise(found)) source = found;
      return is_conversation_raise(found);
    });
    return !source && has_retired_records() ? stop(effect, "retired") : source;
  }

  // Visits the raises in `member`'s conversation, latest first, until `done` or the conversation's beginning.
  void history(const Record& member, int64_t before, const std::function<bool(const Record&)>& done) {
    reader_.find_before(before, {{term(Field::label_history, member.conversation), term(Field::user, member.uid)}},
                        [&](const Record& found) {
                          if (!same_conversation(found, member)) return false;
                          const bool brings_in =
                              is_conversation_raise(found) || (is_server_raise(found) && !found.object.empty());
                          return found.kind == RecordKind::end || (brings_in && done(found));
                        });
  }

  bool has_retired_records() {
    const Extent extent = reader_.extent();
    const Search gaps{.terms = {term(Field::kind, static_cast<uint64_t>(RecordKind::gap))}};
    return extent.floor.id > 0 || reader_.find_before(extent.head.id + 1, gaps, is_eviction_gap).has_value();
  }

  AuditReader& reader_;
  const Viewer& viewer_;
  std::map<int64_t, Cause> found_;
};

Record latest(AuditReader& reader, const Viewer& viewer, const AuditFilter& filter) {
  const auto matches = [&](const Record& record) { return filter.matches(record, viewer); };
  auto found = filter.path.empty() ? std::nullopt : reader.last_write(filter.path);
  if (!found || !matches(*found)) found = reader.find_before(INT64_MAX, filter.search(viewer), matches);
  if (found) return *found;
  throw Error(std::string("the audit holds no such ") + (filter.objected_to || filter.refused ? "refusal" : "record") +
                  " that you may see",
              "`papc audit log` lists what it does hold");
}

std::vector<Cause> chain_from(AuditReader& reader, const Viewer& viewer, const Record& start) {
  Tracer tracer(reader, viewer);
  tracer.trace(start);
  return tracer.chain();
}

}  // namespace

std::vector<Cause> why_record(AuditReader& reader, const Viewer& viewer, int64_t id) {
  const auto start = reader.record(id);
  if (!start || !viewer.sees(*start))
    throw Error("the audit holds no record " + std::to_string(id) + " that you may see",
                "`papc audit log` gives each record's id");
  return chain_from(reader, viewer, *start);
}

std::vector<Cause> why_latest(AuditReader& reader, const Viewer& viewer, const AuditFilter& filter) {
  return chain_from(reader, viewer, latest(reader, viewer, filter));
}

std::vector<Cause> why_label(AuditReader& reader, const Viewer& viewer, const AuditFilter& filter) {
  Tracer tracer(reader, viewer);
  for (const Record& raise : tracer.label_of(latest(reader, viewer, filter), INT64_MAX)) tracer.trace(raise);
  return tracer.chain();
}

}  // namespace papc
