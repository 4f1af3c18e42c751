#include "http/client/listener.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/text.h"

namespace papc::http {
namespace {

constexpr std::string_view listening = "0A";
enum Column { local_column = 1, state_column = 3, inode_column = 9 };

ino_t get_socket_inode(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// Ignores errors, since processes exit and descriptors close during the listing.
std::vector<std::string> list_directory(const std::string& directory) {
  std::vector<std::string> paths;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(directory, gone), end; !gone && entry != end; entry.increment(gone))
    paths.push_back(entry->path());
  return paths;
}

// The kernel prints an address as 32-bit words in host byte order. A wildcard address is mapped to loopback.
std::optional<Address> parse_address_column(std::string_view column) {
  const auto [digits, port] = split_authority(column);
  std::array<uint32_t, 4> words{};
  const bool is_v6 = digits.size() == 32;
  if (!is_v6 && digits.size() != 8) return {};
  for (size_t i = 0; i < digits.size() / 8; ++i) words.at(i) = to_number(digits.substr(i * 8, 8), 16);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v6 ? AF_INET6 : AF_INET, words.data(), text.data(), text.size());
  const std::string host = words != decltype(words){} ? text.data() : is_v6 ? "::1" : "127.0.0.1";
  return Address::of(is_v6 ? "[" + host + "]" : host, to_number(port, 16));
}

// Listeners are the first rows of the table, and the rest is slow to read on a busy host.
std::string read_listener_rows(const char* path) {
  const Fd file(open(path, O_RDONLY | O_CLOEXEC));
  std::string table;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0; (size = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    table.append(chunk.data(), size);
    if (!std::string_view(chunk.data(), size).contains(" 0A ")) break;
  }
  return table;
}

}  // namespace

bool Listener::is_held() const { return get_socket_inode(holder) == inode; }

std::vector<Listener> parse_listeners(std::string_view table) {
  std::vector<Listener> found;
  for (const std::string_view line : split(table, '\n')) {
    const auto columns = split(line, ' ');
    if (columns.size() <= inode_column || columns[state_column] != listening) continue;
    if (const auto address = parse_address_column(columns[local_column]))
      found.push_back({*address, to_number(columns[inode_column])});
  }
  return found;
}

std::vector<Listener> find_own_listeners() {
  std::map<ino_t, std::string> held;
  for (const std::string& process : list_directory("/proc")) {
    if (to_number(process.substr(sizeof "/proc")) == 0) continue;
    for (std::string& path : list_directory(process + "/fd")) {
      if (const ino_t inode = get_socket_inode(path)) held.try_emplace(inode, std::move(path));
    }
  }
  if (held.empty()) return {};
  std::vector<Listener> own;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    for (const Listener& listener : parse_listeners(read_listener_rows(table))) {
      if (held.contains(listener.inode)) own.push_back({listener.address, listener.inode, held[listener.inode]});
    }
  }
  return own;
}

}  // namespace papc::http
