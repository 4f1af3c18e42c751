#include "audit/codec.h"

#include <bit>

namespace papc {
namespace {

// A change here is a change of the store's format.
template <typename AnyRecord, typename Visitor>
void visit(AnyRecord& r, Visitor& visitor) {
  [&](auto&... fields) { (visitor(fields), ...); }(
      r.id, r.time, r.kind, r.refused, r.uid, r.compartment, r.pid, r.count, r.conversation, r.principal, r.server,
      r.label, r.object_label, r.reason, r.operation, r.object, r.process, r.calls, r.action, r.channel, r.zone,
      r.recipient, r.target, r.items, r.exposed, r.hash, r.risk, r.cost, r.privilege, r.quarantine, r.parents);
}

// Format 2 appends these after `would`, and only to a record that has a source or item owners.
template <typename AnyRecord, typename Visitor>
void visit_extension(AnyRecord& r, Visitor& visitor) {
  [&](auto&... fields) { (visitor(fields), ...); }(r.observing, r.source, r.source_label, r.item_owners);
}

// Numbers are LEB128, so the many empty fields of a flow cost a byte each.
struct Writer {
  std::string& bytes;

  template <typename Integer>
  void operator()(Integer value) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) bytes.push_back(static_cast<char>(rest | 0x80));
    bytes.push_back(static_cast<char>(rest));
  }
  void operator()(double value) { (*this)(std::bit_cast<uint64_t>(value)); }
  void operator()(const std::string& text) {
    (*this)(text.size());
    if (!text.empty()) bytes += text;
  }
  void operator()(const std::vector<int64_t>& ids) {
    (*this)(ids.size());
    for (const int64_t id : ids) (*this)(id);
  }
};

struct Reader {
  std::string_view bytes;
  bool whole = true;

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    whole = false;
    return 0;
  }
  size_t size() {
    const uint64_t claimed = number();
    whole &= claimed <= bytes.size();
    return whole ? claimed : 0;
  }

  template <typename Integer>
  void operator()(Integer& value) {
    value = static_cast<Integer>(number());
  }
  void operator()(double& value) { value = std::bit_cast<double>(number()); }
  void operator()(std::string& text) {
    const size_t length = size();
    if (length == 0) return text.clear();
    text = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  void operator()(std::vector<int64_t>& ids) {
    ids.resize(size());
    for (int64_t& id : ids) (*this)(id);
  }
};

}  // namespace

void encode(const Record& record, std::string& bytes) {
  bytes.clear();
  Writer writer{bytes};
  visit(record, writer);
  const bool has_extension = !record.source.empty() || !record.item_owners.empty();
  if (record.observing || has_extension) writer(record.would);  // other records end before this
  if (has_extension) visit_extension(record, writer);
}

bool decode(std::string_view bytes, Record& record) {
  Reader reader{bytes};
  visit(record, reader);
  record.observing = !reader.bytes.empty();
  record.observing ? reader(record.would) : record.would.clear();
  for (std::string* text : {&record.source, &record.source_label, &record.item_owners}) text->clear();
  if (!reader.bytes.empty()) visit_extension(record, reader);
  return reader.whole && reader.bytes.empty() && static_cast<size_t>(record.kind) < kind_names.size();
}

}  // namespace papc
