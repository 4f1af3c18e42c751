#include "supervisor/compartment_pool.h"

#include <poll.h>

#include <algorithm>

namespace papc {
namespace {

constexpr size_t max_spare_count = 8;
constexpr std::chrono::seconds spare_timeout(30);

}  // namespace

void discard_compartment(Compartment& compartment, Engine& engine) {
  if (!compartment.init_pidfd) return;
  compartment.kill_processes();
  reap(compartment.init_pidfd.get());
  engine.detach_compartment(compartment);
}

bool CompartmentPool::record_launch(const std::string& key) {
  const size_t hash = std::hash<std::string>()(key);
  if (std::ranges::contains(recent_key_hashes_, hash)) return true;
  if (recent_key_hashes_.size() == max_spare_count) recent_key_hashes_.pop_front();
  recent_key_hashes_.push_back(hash);
  return false;
}

void CompartmentPool::add_spare(std::string key, std::unique_ptr<Compartment> compartment) {
  if (spares_.size() == max_spare_count) discard_oldest();
  spares_.push_back({std::move(key), std::move(compartment)});
  idle_timer_.arm_after(spare_timeout);
}

std::unique_ptr<Compartment> CompartmentPool::remove_spare(const std::string& key) {
  const auto found = std::ranges::find(spares_, key, &Spare::key);
  if (found == spares_.end()) return nullptr;
  std::unique_ptr<Compartment> compartment = std::move(found->compartment);
  spares_.erase(found);
  // Its user may have killed it.
  if (pollfd closed{compartment->server_channel.get(), POLLIN, 0}; poll(&closed, 1, 0) == 0) return compartment;
  discard_compartment(*compartment, engine_);
  return nullptr;
}

void CompartmentPool::clear() {
  while (!spares_.empty()) discard_oldest();
}

void CompartmentPool::discard_oldest() {
  discard_compartment(*spares_.front().compartment, engine_);
  spares_.pop_front();
}

}  // namespace papc
