// What one user's connections and sessions share in the mediator: memory, event loop time and connection slots.
#pragma once

#include <deque>
#include <list>
#include <memory>

#include "base/stream.h"
#include "policy/model/enforcement_policy.h"

namespace papc {

// What all UserResources share.
struct UserActivity {
  size_t user_count = 0;
  uint64_t charged_bytes = 0;  // of all users, so far
};

// Create it with make_shared.
class UserResources final : public StreamOwner, public std::enable_shared_from_this<UserResources> {
 public:
  // The memory that one session or connection holds, counted against "limits.buffered_messages".
  class Reservation {
   public:
    // With a null `resources` nothing is counted. `on_evicted` must free the memory, but not before it returns.
    Reservation(std::shared_ptr<UserResources> resources, std::function<void(const std::string& message)> on_evicted);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // While the user's total exceeds the limit, evicts the user's largest reservation, which may be this one.
    void resize(uint64_t size);
    UserResources* get_resources() const { return resources_.get(); }

   private:
    std::shared_ptr<UserResources> resources_;
    std::function<void(const std::string&)> on_evicted_;  // empty after eviction
    std::list<Reservation*>::iterator position_;
    uint64_t size_ = 0;
  };

  // `limits` may change.
  UserResources(Loop& loop, uid_t uid, const Limits& limits, std::shared_ptr<UserActivity> activity);
  ~UserResources() override;

  uid_t get_uid() const { return uid_; }
  // The slot counts as a connection until its last copy is destroyed.
  std::shared_ptr<void> acquire_connection_slot();
  size_t get_connection_count() const { return connection_count_; }

  void close_descriptors(std::vector<Fd> descriptors) override;
  bool can_receive_descriptors() const override;
  size_t get_allowance() const override;
  void charge(size_t byte_count) override;
  void wait_for_turn(std::function<void()> callback) override;

 private:
  void schedule_turn();
  void start_turn();

  uid_t uid_;
  const Limits& limits_;
  std::shared_ptr<UserActivity> activity_;
  size_t connection_count_ = 0;
  std::list<Reservation*> reservations_;
  uint64_t reserved_bytes_ = 0;
  uint64_t charged_bytes_ = 0;  // in the current turn
  uint64_t seen_bytes_ = 0;     // differs from UserActivity::charged_bytes once another user has been charged
  std::chrono::steady_clock::time_point pacing_end_;
  std::deque<std::function<void()>> waiting_;
  Event next_turn_;
};

}  // namespace papc
