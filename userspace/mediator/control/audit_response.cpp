#include "mediator/control/audit_response.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "audit/verifier.h"
#include "audit/why.h"
#include "base/error.h"
#include "base/text.h"

namespace papc {
namespace {

using nlohmann::json;
using Next = AnswerPart::Next;

std::string line_of(const json& object) { return object.dump(-1, ' ', false, json::error_handler_t::replace) + "\n"; }

// Field by field, since an initializer list copies each of them twice.
json describe(const AuditEntry& entry) {
  constexpr int64_t second = 1'000'000'000;
  const Record& record = entry.record;
  json fields;
  fields["id"] = record.id;
  fields["time"] = fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(record.time / second), record.time % second / 1000);
  fields["kind"] = name_of(record.kind);
  fields["verdict"] = record.refused ? "refused" : "allowed";
  fields["reason"] = record.reason;
  fields["uid"] = record.uid;
  fields["conversation"] = record.conversation;
  fields["principal"] = record.principal;
  fields["server"] = record.server;
  fields["compartment"] = record.compartment;
  fields["label"] = split(record.label, ',');
  fields["operation"] = printable(record.operation);
  fields["object"] = printable(record.object);
  fields["object_label"] = split(record.object_label, ',');
  fields["source"] = printable(record.source);
  fields["source_label"] = split(record.source_label, ',');
  fields["pid"] = record.pid;
  fields["process"] = printable(record.process);
  fields["count"] = record.count;
  fields["calls"] = record.calls;
  json& tools = fields["tools"] = json::array();
  for (const std::string& tool : entry.tools) tools.push_back(printable(tool));
  fields["action"] = record.action;
  fields["channel"] = record.channel;
  fields["zone"] = record.zone;
  fields["recipient"] = printable(record.recipient);
  fields["target"] = printable(record.target);
  fields["items"] = split(record.items, ',');
  fields["item_owners"] = split(record.item_owners, ',');
  fields["exposed"] = split(record.exposed, ',');
  fields["hash"] = record.hash;
  fields["risk"] = record.risk;
  fields["cost"] = record.cost;
  fields["privilege"] = record.privilege;
  fields["quarantine"] = record.quarantine;
  fields["parents"] = record.parents;
  fields["observing"] = record.observing;
  fields["would"] = record.would;
  return fields;
}

AuditFilter filter_in(const json& request) {
  AuditFilter filter;
  filter.since = request.value("since", filter.since);
  filter.until = request.value("until", filter.until);
  if (request.contains("uid")) filter.uid = request.at("uid").get<uint32_t>();
  if (request.contains("verdict")) filter.refused = request.at("verdict") == "refused";
  filter.objected_to = request.value("objected_to", false) || request.value("verdict", "") == "observed";
  if (request.contains("kind")) {
    const auto* name = std::ranges::find(kind_names, request.at("kind").get<std::string>());
    if (name == kind_names.end())
      throw Error("there is no such kind of record", fmt::format("Use one of: {}", fmt::join(kind_names, ", ")));
    filter.kind = static_cast<RecordKind>(name - kind_names.begin());
  }
  filter.owner = request.value("owner", "");
  filter.reached = request.value("reached", "");
  filter.principal = request.value("principal", "");
  filter.conversation = request.value("conversation", "");
  filter.server = request.value("server", "");
  filter.peer = request.value("peer", "");
  // As bytes, since a path need not be UTF-8.
  const auto path = request.value("path", std::vector<uint8_t>());
  filter.path.assign(path.begin(), path.end());
  return filter;
}

class Log final : public AuditResponse {
 public:
  Log(const json& request, Viewer viewer, const AuditStore& store)
      : store_(store),
        viewer_(std::move(viewer)),
        filter_(filter_in(request)),
        cursor_(std::max<int64_t>(0, request.value("after", int64_t{0}))),
        follows_(request.value("follow", false)) {}

  AnswerPart next_part(AuditReader& reader) override {
    if (cursor_ >= last_) last_ = reader.extent().head.id;
    const AuditPage page = reader.page(filter_, viewer_, cursor_, last_);
    cursor_ = page.cursor;
    AnswerPart part{.next = cursor_ < last_ ? Next::now : follows_ ? Next::later : Next::none};
    for (const AuditEntry& entry : page.entries) part.lines += line_of(describe(entry));
    if (const std::string failure = store_.failure(); part.next == Next::none && !failure.empty())
      part.error =
          "the latest records are still in the journal, because " + failure + ". Make room on the daemon's disk";
    return part;
  }

 private:
  const AuditStore& store_;
  Viewer viewer_;
  AuditFilter filter_;
  int64_t cursor_;
  int64_t last_ = 0;  // fixed at the start, or a slow reader of a busy audit would never finish
  bool follows_;
};

class Why final : public AuditResponse {
 public:
  Why(const json& request, Viewer viewer)
      : viewer_(std::move(viewer)), filter_(filter_in(request)), id_(request.value("id", int64_t{0})) {}

  AnswerPart next_part(AuditReader& reader) override {
    AnswerPart part;
    for (const Cause& cause : chain(reader)) {
      json fields = describe(cause.entry);
      fields["causes"] = cause.causes;
      fields["stops"] = cause.stops;
      part.lines += line_of(fields);
    }
    return part;
  }

 private:
  std::vector<Cause> chain(AuditReader& reader) const {
    if (id_ != 0) return why_record(reader, viewer_, id_);
    return filter_.conversation.empty() ? why_latest(reader, viewer_, filter_) : why_label(reader, viewer_, filter_);
  }

  Viewer viewer_;
  AuditFilter filter_;
  int64_t id_;
};

class Verify final : public AuditResponse {
 public:
  explicit Verify(const json& request)
      : verifier_(request.contains("head") ? std::optional(parse_link(request.at("head").get<std::string>()))
                                           : std::nullopt) {}

  AnswerPart next_part(AuditReader& reader) override {
    if (verifier_.step(reader)) return {.next = Next::now};
    const Verification& result = verifier_.result();
    return {.lines = line_of({{"intact", result.faults.empty()},
                              {"faults", result.faults},
                              {"records", result.records},
                              {"retired", result.floor.id},
                              {"head", to_string(result.head)},
                              {"given_head_retired", result.earlier_head_retired}}),
            .status = result.faults.empty() ? 0 : 1};
  }

 private:
  Verifier verifier_;
};

}  // namespace

std::unique_ptr<AuditResponse> make_audit_answer(const json& request, const Viewer& viewer, const AuditStore& store) {
  const std::string command = request.at("command");
  if (command == "audit log") return std::make_unique<Log>(request, viewer, store);
  if (command == "audit why") return std::make_unique<Why>(request, viewer);
  return std::make_unique<Verify>(request);
}

}  // namespace papc
