#include "storage/manifest.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <zlib.h>

#include <optional>

#include "base/text.h"

namespace papc {
namespace {

constexpr std::string_view manifest_magic = "papc manifest ";
constexpr std::string_view manifest_header = "papc manifest 1\n";
constexpr size_t manifest_line_size = 94;

size_t get_line_offset(StoreFile file, size_t slot) {
  return manifest_header.size() + (2 * size_t{std::to_underlying(file)} + slot) * manifest_line_size;
}

std::string format_manifest_line(StoreFile file, const ManifestEntry& entry) {
  const std::string fields =
      fmt::format("{:<9} {:<32.32} {:>20} {:>20}", get_name(file), entry.identity, entry.generation, entry.key_sum);
  return fmt::format("{} {:08x}\n", fields, crc32_z(0, reinterpret_cast<const Bytef*>(fields.data()), fields.size()));
}

std::optional<ManifestEntry> parse_manifest_line(std::string_view text, StoreFile file, size_t slot) {
  const std::string_view line = text.substr(std::min(get_line_offset(file, slot), text.size()), manifest_line_size);
  const auto fields = split(line, ' ');
  if (fields.size() != 5) return {};
  ManifestEntry entry{std::string(fields[1]), static_cast<int64_t>(to_number(fields[2])),
                      static_cast<int64_t>(to_number(fields[3]))};
  if (format_manifest_line(file, entry) != line) return {};
  return entry;
}

size_t find_newest_slot(std::string_view text, StoreFile file) {
  const auto get_generation = [&](size_t slot) {
    return parse_manifest_line(text, file, slot).transform([](const ManifestEntry& entry) { return entry.generation; });
  };
  return get_generation(1) > get_generation(0) ? 1 : 0;
}

}  // namespace

std::expected<Manifest, ManifestError> parse_manifest(std::string_view text) {
  if (text.starts_with(manifest_magic) && to_number(text.substr(manifest_magic.size())) > 1)
    return std::unexpected(ManifestError::newer_format);
  if (!text.starts_with(manifest_header) || text.size() != get_line_offset(StoreFile::journal, 0))
    return std::unexpected(ManifestError::corrupt);
  Manifest manifest;
  for (uint8_t index = 0; index < std::to_underlying(StoreFile::journal); ++index) {
    const StoreFile file{index};
    const auto entry = parse_manifest_line(text, file, find_newest_slot(text, file));
    if (!entry) return std::unexpected(ManifestError::corrupt);
    manifest[file] = *entry;
  }
  return manifest;
}

std::string format_manifest(const Manifest& manifest) {
  std::string text(manifest_header);
  for (const auto& [file, entry] : manifest) {
    const std::string line = format_manifest_line(file, entry);
    text.append(line).append(line);
  }
  return text;
}

ManifestWriter::ManifestWriter(const std::string& directory, StoreFile file)
    : fd_(open_file(get_path(directory, StoreFile::manifest), O_RDWR)),
      file_(file),
      next_slot_(1 - find_newest_slot(read_all(fd_.get()), file)) {}

void ManifestWriter::write_entry(const ManifestEntry& entry) {
  const std::string line = format_manifest_line(file_, entry);
  const auto offset = static_cast<off_t>(get_line_offset(file_, next_slot_));
  if (pwrite(fd_.get(), line.data(), line.size(), offset) == std::ssize(line)) {
    next_slot_ = 1 - next_slot_;
    // Starts the writeback without waiting. An fsync would double the time of a raise, and a late entry is only behind.
    sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  } else {
    spdlog::error("cannot update the manifest entry of {}: {}", get_name(file_),
                  std::generic_category().message(errno));
  }
}

}  // namespace papc
