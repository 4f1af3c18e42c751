#include "labeling/target_path.h"

#include <utf8proc.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/text.h"

namespace papc {
namespace {

// Returns the entry of `directory` that is called `name`, or else one with the same normal form, or else a new path.
std::filesystem::path find_equivalent_entry(const std::filesystem::path& directory, std::string_view name) {
  std::filesystem::path exact = directory / name;
  std::error_code error;
  if (std::filesystem::exists(std::filesystem::symlink_status(exact, error))) return exact;
  const std::string normalized = normalize_file_name(name);
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (normalize_file_name(entry.path().filename().native()) == normalized) return entry.path();
  }
  return exact;
}

std::optional<std::string> resolve_components(std::string_view path) {
  std::filesystem::path resolved = "/";
  for (const std::string_view name : split(path, '/')) {
    if (name != ".") resolved = find_equivalent_entry(resolved, name);
  }
  std::error_code error;
  resolved = std::filesystem::weakly_canonical(resolved, error);
  // What is still a symbolic link is a dangling one, whose target a server may match by its normal form.
  if (error || std::filesystem::is_symlink(resolved, error)) return {};
  return resolved.native();
}

}  // namespace

std::string normalize_file_name(std::string_view name) {
  const auto map_space = [](utf8proc_int32_t code, void*) -> utf8proc_int32_t {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_ZS ? ' ' : code;
  };
  utf8proc_uint8_t* buffer = nullptr;
  const auto size = utf8proc_map_custom(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name),
                                        &buffer, UTF8PROC_COMPOSE, map_space, nullptr);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(buffer, std::free);
  return size < 0 ? std::string(name) : std::string(reinterpret_cast<const char*>(buffer), size);
}

std::optional<std::string> resolve_target_path(std::string_view path) {
  auto resolved = resolve_components(path);
  if (path.contains("/..") && resolved != resolve_components(std::filesystem::path(path).lexically_normal().native()))
    return {};
  return resolved;
}

}  // namespace papc
