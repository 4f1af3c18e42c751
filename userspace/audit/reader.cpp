#include "audit/reader.h"

#include "audit/codec.h"
#include "storage/store_files.h"

namespace papc {
namespace {

constexpr size_t page_entries = 500;
constexpr int page_blocks = 128;

// A statement that is left on a row keeps the writer's log from being reused.
std::optional<int64_t> next_block(Statement& summaries, int64_t from, const Search& search) {
  std::optional<int64_t> found;
  for (summaries.with(from, search.since, search.until); !found && summaries.step();) {
    if (may_hold(summaries.bytes(1), search.terms)) found = summaries.integer(0);
  }
  summaries.reset();
  return found;
}

}  // namespace

AuditReader::AuditReader(const std::string& directory)
    : database_(Database::open_read_only(get_path(directory, StoreFile::audit))),
      chain_(directory),
      by_id_(database_.prepare("SELECT body FROM records WHERE id = ?")) {}

// A record that cannot be decoded is left for `verify` to report, so that it hides no other.
std::optional<Record> AuditReader::record(int64_t id) {
  std::optional<Record> found(std::in_place);
  if (!by_id_.with(id).step() || !decode(by_id_.bytes(0), *found)) found.reset();
  by_id_.reset();
  return found;
}

std::optional<Record> AuditReader::last_write(std::string_view object) {
  const std::string key = object_key(object);
  Statement row = database_.prepare("SELECT id FROM latest WHERE key = ?");
  return row.with(Blob{key}).step() ? record(row.integer(0)) : std::nullopt;
}

AuditEntry AuditReader::entry(Record found, const Viewer& viewer) {
  std::vector<std::string> tools;
  for (const int64_t id : found.calls) {
    Record call = record(id).value_or(Record{});
    // Which of its calls a server acts in is the server's choice.
    if (!viewer.is_cleared_for(found)) call.label = found.label + "," + found.object_label + "," + found.source_label;
    call = viewer.shown(std::move(call));
    tools.push_back(call.object.empty() ? call.operation : call.object);
  }
  return {viewer.shown(std::move(found)), std::move(tools)};
}

AuditPage AuditReader::page(const AuditFilter& filter, const Viewer& viewer, int64_t after, int64_t last) {
  const Search search = filter.search(viewer);
  Statement summaries = database_.prepare(
      "SELECT block, bits FROM summaries WHERE block >= ? AND latest >= ? AND earliest < ? ORDER BY block");
  Statement rows = database_.prepare("SELECT body FROM records WHERE id BETWEEN ? AND ? ORDER BY id");
  AuditPage page{.cursor = after};
  Record found;
  for (int blocks = 0; page.cursor < last && blocks < page_blocks && page.entries.size() < page_entries; ++blocks) {
    const auto block = next_block(summaries, (page.cursor + 1) / block_records, search);
    if (!block || *block > last / block_records) return {std::move(page.entries), last};
    const int64_t first = std::max(page.cursor + 1, *block * block_records);
    page.cursor = std::min(last, (*block + 1) * block_records - 1);
    for (rows.with(first, page.cursor); rows.step();) {
      if (decode(rows.bytes(0), found) && filter.matches(found, viewer)) page.entries.push_back(entry(found, viewer));
    }
  }
  return page;
}

std::optional<Record> AuditReader::find_before(int64_t before, const Search& search,
                                               const std::function<bool(const Record&)>& wanted) {
  Statement summaries = database_.prepare(
      "SELECT block, bits FROM summaries WHERE block <= ? AND latest >= ? AND earliest < ? ORDER BY block DESC");
  Statement rows = database_.prepare("SELECT body FROM records WHERE id >= ? AND id < ? ORDER BY id DESC");
  Record found;
  for (auto block = next_block(summaries, before / block_records, search); block;
       block = next_block(summaries, *block - 1, search)) {
    for (rows.with(*block * block_records, std::min(before, (*block + 1) * block_records)); rows.step();) {
      if (decode(rows.bytes(0), found) && wanted(found)) return found;
    }
  }
  return {};
}

}  // namespace papc
