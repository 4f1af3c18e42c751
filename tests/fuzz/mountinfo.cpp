// Users choose the names in mountinfo, through FUSE and removable disks. No name hides a mount or invents one.
#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/text.h"
#include "fuzz.h"
#include "labeling/mount_table.h"

using namespace papc;
using fuzz::require;

namespace {

// As the kernel's mangle_path().
std::string mangled(std::string_view name) {
  std::string text;
  for (const char c : name)
    text += c == ' ' || c == '\t' || c == '\n' || c == '\\' ? fmt::format("\\{:03o}", int{c}) : std::string(1, c);
  return text;
}

// The file takes several reads. Between them mounts come and go, and the kernel uses their ids again.
void read_torn_table(std::string_view bytes) {
  constexpr std::array points{"/", "/a", "/a/b", "/a/b/c", "/ab", "/b", "/b/a", "/a-b"};
  std::string text = "9 9 8:1 / / rw - ext4 /dev/sda rw\n";
  for (size_t i = 0; i + 1 < std::min<size_t>(bytes.size(), 24); i += 2) {
    const auto ids = static_cast<uint8_t>(bytes[i]);
    text += fmt::format("{} {} 0:{} / {} rw - tmpfs none rw\n", ids & 7, ids >> 4, i, points.at(bytes[i + 1] & 7));
  }
  const MountTable table(text);
  for (const auto& [point, mount] : table.mounts())
    require(&table.mount_at(point) == &mount, "a mount is at its point");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes = fuzz::as_text(data, size);
  read_torn_table(bytes);

  const auto names = split(bytes, '\0');
  if (names.size() < 2) return 0;
  const auto path_of = [](std::string_view name) {
    return (std::filesystem::path("/m/" + std::string(name) + "/x").lexically_normal().parent_path()).native();
  };
  const std::string point = path_of(names[0]);
  const std::string root = path_of(names[1]);
  if (point == "/") return 0;
  const std::string source = names.size() > 2 ? mangled(names[2]) : "";
  const MountTable table(fmt::format("1 1 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:7 {} {} rw shared:1 - fuse {} rw\n",
                                     mangled(root), mangled(point), source));
  const Location inside{kernel_device(0, 7), (std::filesystem::path(root) / "file").native()};
  require(table.mounts().size() == 2, "there are two mounts");
  require(table.locate(point + "/file") == inside, "a path below the mount is on it");
  require(table.path_of(inside) == point + "/file", "its location leads back");
  require(table.locate(point + "x").device == kernel_device(8, 1), "a path beside it is not");
  return 0;
}
