#include "enforcement/network/host_name_resolver.h"

#include <fcntl.h>
#include <netdb.h>
#include <spdlog/spdlog.h>

#include <cstring>

#include "base/error.h"

namespace papc {
namespace {

using namespace std::chrono_literals;

struct Resolution {
  size_t name_index;
  IpAddress address;
};

}  // namespace

HostNameResolver::HostNameResolver(Loop& loop, const std::vector<Peer>& peers, Account account, std::string hosts_file,
                                   std::function<void()> on_change)
    : loop_(loop),
      account_(std::move(account)),
      hosts_file_(std::move(hosts_file)),
      on_change_(std::move(on_change)),
      timer_(loop, [this] {
        try {
          start_lookup();
        } catch (const Error& error) {
          spdlog::warn("{}", error.what());
          timer_.arm_after(5s);
        }
      }) {
  for (const Peer& peer : peers) {
    if (peer.kind == Peer::Kind::host_name) names_.try_emplace(peer.name);
  }
}

void HostNameResolver::resolve_and_wait() {
  if (!has_names()) return on_change_();
  start_lookup();
  finish_lookup();
  warn_of_unresolved();
}

void HostNameResolver::warn_of_unresolved() const {
  for (const auto& [name, addresses] : names_) {
    if (addresses.empty()) spdlog::warn("the peer {} does not resolve, and is unreachable until it does", name);
  }
}

// Responses from the network are parsed only in the unprivileged child.
void HostNameResolver::start_lookup() {
  lookup_.emplace(ChildProcess::Options{.account = account_}, [this] {
    std::string output;
    for (size_t index = 0; const auto& [name, known] : names_) {
      const addrinfo hints{.ai_socktype = SOCK_STREAM};
      addrinfo* found = nullptr;
      if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) found = nullptr;
      for (; found != nullptr; found = found->ai_next) {
        const Resolution resolution{index, address_of(peer_key(*found->ai_addr))};
        output.append(reinterpret_cast<const char*>(&resolution), sizeof resolution);
      }
      ++index;
    }
    return output;
  });
  lookup_exited_.emplace(loop_, lookup_->get_pidfd(), Event::On::readable, [this] { finish_lookup(); }).arm();
}

void HostNameResolver::finish_lookup() {
  lookup_exited_.reset();
  const std::string output = lookup_.value().wait_for_result().value_or("");
  std::vector<std::set<IpAddress>> found(names_.size());
  for (size_t offset = 0; offset + sizeof(Resolution) <= output.size(); offset += sizeof(Resolution)) {
    Resolution resolution{};
    std::memcpy(&resolution, &output[offset], sizeof resolution);
    if (resolution.name_index < found.size()) found[resolution.name_index].insert(resolution.address);
  }

  const auto now = Clock::now();
  for (auto addresses = found.begin(); auto& [name, known] : names_) {
    if (!addresses->empty()) {
      std::erase_if(known, [&](const auto& seen) { return now - seen.second > 1h; });
      for (const IpAddress& address : *addresses) known[address] = now;
      latest_[name] = *addresses;
    }
    ++addresses;
  }
  publish_addresses();
}

void HostNameResolver::publish_addresses() {
  on_change_();
  if (hosts_file_.empty()) return;
  try {
    write_hosts_file();
  } catch (const Error& error) {
    // A name that the file lacks would be looked up in DNS, and its address could be taken as unlabelled.
    if (has_unwritten_names_) throw;
    spdlog::error("{}", error.what());
  }
  if (has_names()) timer_.arm_after(latest_.size() == names_.size() ? 30s : 5s);
}

void HostNameResolver::adopt_names(HostNameResolver& other) {
  timer_.arm(false);
  lookup_exited_.reset();
  lookup_.reset();
  const bool had_names = has_names();
  has_unwritten_names_ = false;
  for (auto& [name, known] : other.names_) {
    has_unwritten_names_ |= !names_.contains(name);
    known.merge(names_[name]);
    if (latest_.contains(name)) other.latest_.try_emplace(name, latest_.at(name));
  }
  names_ = std::move(other.names_);
  latest_ = std::move(other.latest_);
  warn_of_unresolved();
  had_names || has_names() ? publish_addresses() : on_change_();
}

ResolvedNames HostNameResolver::get_addresses() const {
  ResolvedNames names;
  for (const auto& [name, known] : names_) {
    for (const auto& [address, seen] : known) names[name].insert(address);
  }
  return names;
}

void HostNameResolver::write_hosts_file() {
  std::string text;
  for (const auto& [name, known] : names_) {
    // A name with no address gets one that is refused, so that it is not looked up in DNS.
    if (!latest_.contains(name)) text += "255.255.255.255 " + name + "\n";
  }
  for (const auto& [name, addresses] : latest_) {
    for (const IpAddress& address : addresses) text += to_string(address) + " " + name + "\n";
  }
  text += read_file("/etc/hosts");
  // Compartments have this inode mounted, so it is rewritten in place, and is never empty.
  const Fd file = open_file(hosts_file_, O_WRONLY | O_CREAT, 0644);
  if (!write_all(file.get(), text) || ftruncate(file.get(), std::ssize(text)) != 0) fail("write " + hosts_file_);
  has_unwritten_names_ = false;
}

}  // namespace papc
