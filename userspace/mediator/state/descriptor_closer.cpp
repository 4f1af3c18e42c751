#include "mediator/state/descriptor_closer.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <system_error>
#include <thread>

namespace papc {
namespace {

constexpr std::chrono::seconds closer_idle_timeout{10};

enum class CloseQueueKind { passed_descriptors, rejected_sockets };
using CloseQueueKey = std::pair<uid_t, CloseQueueKind>;

struct CloseQueue {
  std::deque<int> descriptors;  // the front one stays here until its close() returns
  std::condition_variable not_empty;
  std::optional<pthread_t> thread;
};

struct CloseQueues {
  std::mutex mutex;
  std::map<CloseQueueKey, CloseQueue> by_key;
};

// Never destroyed, since detached threads can outlive main().
CloseQueues& get_close_queues() {
  static auto* const queues = new CloseQueues;
  return *queues;
}

void run_close_queue(CloseQueueKey key) {
  CloseQueues& queues = get_close_queues();
  std::unique_lock lock(queues.mutex);
  CloseQueue& queue = queues.by_key.at(key);
  while (queue.not_empty.wait_for(lock, closer_idle_timeout, [&] { return !queue.descriptors.empty(); })) {
    const int descriptor = queue.descriptors.front();
    lock.unlock();
    close(descriptor);
    lock.lock();
    queue.descriptors.pop_front();
  }
  queues.by_key.erase(key);
}

// A pending signal ends the wait of SO_LINGER. An ignored signal is never pending, hence the empty handler.
void interrupt_thread(pthread_t thread) {
  [[maybe_unused]] static const auto previous_handler = std::signal(SIGURG, [](int) {});
  pthread_kill(thread, SIGURG);
}

void enqueue_descriptors(CloseQueueKey key, std::span<Fd> descriptors) {
  if (std::ranges::none_of(descriptors, [](const Fd& descriptor) { return descriptor.get() >= 0; })) return;
  CloseQueues& queues = get_close_queues();
  const std::lock_guard lock(queues.mutex);
  CloseQueue& queue = queues.by_key[key];
  for (Fd& descriptor : descriptors) {
    if (descriptor) queue.descriptors.push_back(descriptor.release());
  }
  if (queue.thread) {
    if (key.second == CloseQueueKind::rejected_sockets && queue.descriptors.size() > 1) interrupt_thread(*queue.thread);
    return queue.not_empty.notify_one();
  }
  try {
    std::thread thread(run_close_queue, key);
    queue.thread = thread.native_handle();
    thread.detach();
  } catch (const std::system_error&) {
    queue.thread.reset();  // the descriptors stay queued, and the next call retries
  }
}

}  // namespace

void DescriptorCloser::close(uid_t uid, std::vector<Fd> descriptors) {
  enqueue_descriptors({uid, CloseQueueKind::passed_descriptors}, descriptors);
}

void DescriptorCloser::close(uid_t uid, Fd descriptor) {
  enqueue_descriptors({uid, CloseQueueKind::passed_descriptors}, {&descriptor, 1});
}

void DescriptorCloser::close_rejected_socket(uid_t uid, Fd socket) {
  enqueue_descriptors({uid, CloseQueueKind::rejected_sockets}, {&socket, 1});
}

size_t DescriptorCloser::get_backlog_count(uid_t uid) {
  CloseQueues& queues = get_close_queues();
  const std::lock_guard lock(queues.mutex);
  const auto found = queues.by_key.find({uid, CloseQueueKind::passed_descriptors});
  return found == queues.by_key.end() ? 0 : found->second.descriptors.size();
}

}  // namespace papc
