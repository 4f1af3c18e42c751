#include "audit/filter.h"

#include "audit/meaning.h"
#include "base/text.h"

namespace papc {
namespace {

bool is_under(std::string_view object, std::string_view path) {
  return object.starts_with('/') && is_within(object, path);
}

bool is_peer(std::string_view object, std::string_view peer) {
  return object == peer || (!object.starts_with('/') && object.substr(0, object.rfind(':')) == peer);
}

}  // namespace

bool AuditFilter::matches(const Record& record, const Viewer& viewer) const {
  const auto is = [](const std::string& wanted, const std::string& found) { return wanted.empty() || wanted == found; };
  if (!viewer.sees(record) || record.time < since || record.time >= until) return false;
  if ((uid && uid != record.uid) || (kind && kind != record.kind) || (refused && refused != record.refused))
    return false;
  if (objected_to && !record.is_objected_to()) return false;
  if (!is(principal, record.principal) || !is(conversation, record.conversation) || !is(server, record.server))
    return false;
  if (!owner.empty() && !has_owner(record.label, owner) && !has_owner(record.object_label, owner) &&
      !has_owner(record.source_label, owner) && !has_owner(record.item_owners, owner))
    return false;
  if (!reached.empty() && !spreads_data_of(record, reached)) return false;
  if (!path.empty() && !is_under(record.target, path) && !is_under(record.source, path) &&
      !(names_object(record) && is_under(record.object, path)))
    return false;
  if (!peer.empty() && !(is_network(record) && is_peer(record.object, peer))) return false;
  return (path.empty() && peer.empty()) || viewer.is_cleared_for(record);
}

Search AuditFilter::search(const Viewer& viewer) const {
  std::vector<Term> terms{term(Field::any)};
  const auto add = [&](Field field, const std::string& text) {
    if (!text.empty()) terms.push_back(term(field, text));
  };
  add(Field::object, path == "/" ? "" : path);
  add(Field::object, peer);
  add(Field::conversation, conversation);
  add(Field::server, server);
  add(Field::principal, principal);
  add(Field::owner, owner);
  add(Field::spread, reached);
  if (kind) terms.push_back(term(Field::kind, static_cast<uint64_t>(*kind)));
  for (const auto& user : {uid, viewer.uid}) {
    if (user) terms.push_back(term(Field::user, *user));
  }
  if (objected_to || refused.value_or(false)) {
    for (Term& each : terms) each = when_refused(each);
  }
  return {std::move(terms), since, until};
}

}  // namespace papc
