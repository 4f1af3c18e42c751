#include "report/page.h"

#include <sodium.h>

#include <array>
#include <unordered_map>

#include "report/graph.h"
#include "report/json_writer.h"
#include "report/measures.h"

namespace papc::report {
namespace {

#include "page_assets.inc"

// Records repeat themselves, so each is a row of indexes into one list of values.
class ValueTable {
 public:
  size_t index_of(std::string json) {
    const auto [found, is_new] = indexes_.try_emplace(std::move(json), values_.size());
    if (is_new) values_.push_back({found->first});
    return found->second;
  }
  const std::vector<Json>& values() const { return values_; }

 private:
  std::unordered_map<std::string, size_t> indexes_;
  std::vector<Json> values_;
};

JsonObject describe(const Measures& measures) {
  return JsonObject()
      .add("raw_exposure", measures.raw_exposure)
      .add("external_exposure", measures.external_exposure)
      .add("cascade_size", measures.cascade_size)
      .add("cascade_depth", measures.cascade_depth)
      .add("privilege_reach", measures.privilege_reach)
      .add("cost", measures.cost);
}

JsonObject describe(const Node& node) {
  return JsonObject()
      .add("kind", name_of(node.kind))
      .add("name", node.name)
      .add("label", node.label)
      .add("uid", node.uid);
}

JsonObject describe(const Edge& edge) {
  const Link& link = edge.link;
  return JsonObject()
      .add("from", link.from)
      .add("to", link.to)
      .add("outcome", name_of(link.outcome))
      .add("owners", link.owners);
}

JsonObject describe(const HeldPayload& payload) {
  JsonObject object;
  for_each_payload_field(payload, [&](const char* key, const auto& value) { object.add(key, value); });
  return object;
}

JsonObject describe(const ChainStep& step) {
  return JsonObject().add("id", step.id).add("causes", step.causes).add("stops", step.stops);
}

template <typename Part>
std::vector<JsonObject> describe(const std::vector<Part>& parts) {
  std::vector<JsonObject> objects;
  objects.reserve(parts.size());
  for (const Part& part : parts) objects.push_back(describe(part));
  return objects;
}

// page/data.js has the types of this.
JsonObject data_of(const PageContent& content) {
  GraphBuilder builder;
  std::vector<std::vector<size_t>> edges;
  edges.reserve(content.entries.size());
  for (const Entry& entry : content.entries) edges.push_back(builder.add(entry));
  const Graph graph = builder.finish();

  Names fields;
  const Entry blank;
  for_each_field(blank, [&](const char* key, const auto&) { fields.emplace_back(key); });
  fields.insert(fields.end(), {"outcome", "cascade_depth", "edges", "chain"});

  Meter meter;
  ValueTable table;
  const CauseChains& causes = content.causes;
  const auto encode_row = [&](const Entry& entry, uint64_t cascade_depth, const std::vector<size_t>& entry_edges) {
    std::vector<size_t> row;
    const auto add = [&](const auto& value) { row.push_back(table.index_of(to_json(value))); };
    for_each_field(entry, [&](const char*, const auto& value) { add(value); });
    add(name_of(outcome_of(entry)));
    add(cascade_depth);
    add(entry_edges);
    const auto chain = causes.chain_indexes.find(entry.id);
    add(chain == causes.chain_indexes.end() ? Json{"null"} : Json{to_json(chain->second)});
    return Json{to_json(row)};
  };
  std::vector<Json> rows;
  for (const Entry& entry : content.entries) {
    for (size_t& edge : edges[rows.size()]) edge = graph.edge_of[edge];
    rows.push_back(encode_row(entry, meter.add(entry), edges[rows.size()]));
  }
  std::vector<Json> earlier_rows;
  earlier_rows.reserve(causes.earlier_entries.size());
  for (const auto& [id, entry] : causes.earlier_entries) earlier_rows.push_back(encode_row(entry, 0, {}));
  std::vector<std::vector<JsonObject>> chains;
  chains.reserve(causes.chains.size());
  for (const auto& chain : causes.chains) chains.push_back(describe(chain));
  return JsonObject()
      .add("host", content.host)
      .add("uid", content.uid)
      .add("omitted", content.omitted)
      .add("measures", describe(meter.measures()))
      .add("nodes", describe(graph.nodes))
      .add("edges", describe(graph.edges))
      .add("quarantine", describe(content.quarantine))
      .add("quarantine_error", content.quarantine_error)
      .add("fields", fields)
      .add("values", table.values())
      .add("rows", rows)
      .add("earlier_rows", earlier_rows)
      .add("chains", chains);
}

// How a Content Security Policy names an inline script or style.
std::string source_hash(std::string_view source) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest;
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(source.data()), source.size());
  std::array<char, sodium_base64_ENCODED_LEN(crypto_hash_sha256_BYTES, sodium_base64_VARIANT_ORIGINAL)> text;
  sodium_bin2base64(text.data(), text.size(), digest.data(), digest.size(), sodium_base64_VARIANT_ORIGINAL);
  return fmt::format("'sha256-{}'", text.data());
}

}  // namespace

void PageContent::add(Entry entry) {
  entries.push_back(std::move(entry));
  if (entries.size() <= most_entries) return;
  entries.pop_front();
  ++omitted;
}

std::string render_page(const PageContent& content) {
  return fmt::format(fmt::runtime(page_html), fmt::arg("style", page_style), fmt::arg("script", page_script),
                     fmt::arg("style_hash", source_hash(page_style)), fmt::arg("script_hash", source_hash(page_script)),
                     fmt::arg("data", to_json(data_of(content))));
}

}  // namespace papc::report
