#include "mediator/state/user_resources.h"

#include <fmt/format.h>

#include <algorithm>

#include "mediator/state/descriptor_closer.h"

namespace papc {
namespace {

// The work for one user, in bytes read, after which the event loop polls for other users' events.
constexpr size_t max_user_bytes_per_turn = 32 << 10;
// A user who holds more than this, which is several times the largest message that clients accept, has one turn in each
// `pacing_interval` until `pacing_duration` after another user's last traffic.
constexpr uint64_t max_unpaced_bytes = 96 << 20;
constexpr std::chrono::milliseconds pacing_interval(4);
constexpr std::chrono::milliseconds pacing_duration(200);

}  // namespace

UserResources::Reservation::Reservation(std::shared_ptr<UserResources> resources,
                                        std::function<void(const std::string&)> on_evicted)
    : resources_(std::move(resources)), on_evicted_(std::move(on_evicted)) {
  if (resources_) position_ = resources_->reservations_.insert(resources_->reservations_.end(), this);
}

UserResources::Reservation::~Reservation() {
  if (!resources_) return;
  resources_->reserved_bytes_ -= size_;
  resources_->reservations_.erase(position_);
}

void UserResources::Reservation::resize(uint64_t size) {
  if (!resources_ || !on_evicted_) return;
  UserResources& user = *resources_;
  user.reserved_bytes_ += size - std::exchange(size_, size);
  while (user.reserved_bytes_ > user.limits_.buffered_message_bytes) {
    Reservation& largest = **std::ranges::max_element(user.reservations_, {}, &Reservation::size_);
    user.reserved_bytes_ -= std::exchange(largest.size_, 0);
    // The message has no sizes, since a labelled server could choose them.
    std::exchange(largest.on_evicted_, nullptr)(
        fmt::format("the buffered messages of uid {} exceed {} MB, and this session holds the most. Send smaller "
                    "messages, or raise \"limits.buffered_messages\" in the policy",
                    user.uid_, user.limits_.buffered_message_bytes >> 20));
  }
}

UserResources::UserResources(Loop& loop, uid_t uid, const Limits& limits, std::shared_ptr<UserActivity> activity)
    : uid_(uid), limits_(limits), activity_(std::move(activity)), next_turn_(loop, [this] { start_turn(); }) {
  ++activity_->user_count;
}

UserResources::~UserResources() { --activity_->user_count; }

std::shared_ptr<void> UserResources::acquire_connection_slot() {
  ++connection_count_;
  return {static_cast<void*>(this), [self = shared_from_this()](void*) { --self->connection_count_; }};
}

void UserResources::close_descriptors(std::vector<Fd> descriptors) {
  DescriptorCloser::close(uid_, std::move(descriptors));
}

bool UserResources::can_receive_descriptors() const { return !DescriptorCloser::is_backlogged(uid_); }

size_t UserResources::get_allowance() const {
  if (activity_->user_count == 1) return SIZE_MAX;
  return charged_bytes_ < max_user_bytes_per_turn ? max_user_bytes_per_turn : 0;
}

void UserResources::charge(size_t byte_count) {
  for (uint64_t* count : {&charged_bytes_, &seen_bytes_, &activity_->charged_bytes}) *count += byte_count;
}

void UserResources::wait_for_turn(std::function<void()> callback) {
  waiting_.push_back(std::move(callback));
  if (!next_turn_.armed()) schedule_turn();
}

void UserResources::schedule_turn() {
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(seen_bytes_, activity_->charged_bytes) != activity_->charged_bytes)
    pacing_end_ = now + pacing_duration;
  const bool is_paced = reserved_bytes_ > max_unpaced_bytes && now < pacing_end_;
  next_turn_.arm_after(is_paced ? pacing_interval : std::chrono::milliseconds(0));
}

// A turn ends when its allowance is spent, however long that takes, so light traffic seldom needs the timer.
void UserResources::start_turn() {
  const auto self = shared_from_this();
  charged_bytes_ = 0;
  while (!waiting_.empty() && charged_bytes_ < max_user_bytes_per_turn) {
    const std::function<void()> callback = std::move(waiting_.front());
    waiting_.pop_front();
    callback();
  }
  if (!waiting_.empty()) schedule_turn();
}

}  // namespace papc
