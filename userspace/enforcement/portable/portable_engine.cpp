// The engine for hosts without BPF LSM. fanotify reports each open, init sends a query before each change, and a raise
// makes the lower mounts read-only.
#include <linux/securebits.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "enforcement/portable/access_checker.h"

namespace papc {
namespace {

// The kernel allows 128 groups for each effective uid, so the group is charged to `uid`.
Fd create_fanotify_group(uid_t uid, unsigned flags) {
  int death_signal = 0;
  prctl(PR_GET_PDEATHSIG, &death_signal);
  const int secure_bits = prctl(PR_GET_SECUREBITS);
  check(prctl(PR_SET_SECUREBITS, secure_bits | SECBIT_NO_SETUID_FIXUP), "keep capabilities");
  check(seteuid(uid), "set the effective uid");
  Fd group(fanotify_init(flags | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS,
                         O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const int error = errno;
  if (seteuid(0) != 0 || prctl(PR_SET_SECUREBITS, secure_bits) != 0 || prctl(PR_SET_PDEATHSIG, death_signal) != 0)
    std::abort();
  if (group) return group;
  throw Error("the kernel offers no fanotify permission events: " + std::generic_category().message(error),
              error == EMFILE ? "Raise fs.fanotify.max_user_groups"
                              : "Use a kernel built with CONFIG_FANOTIFY_ACCESS_PERMISSIONS");
}

class PortableEngine final : public Engine {
 public:
  PortableEngine(const EngineContext& context, SupervisorMode mode)
      : context_(context), mode_(mode), reporter_(context.flow_socket) {}

  std::vector<int> list_enforcing_fds(const Compartment& compartment) override {
    return {find_or_create_group(compartment).fd.get()};
  }

  std::set<std::string> list_mounted_places(const std::shared_ptr<const PathTable>& paths) override {
    const std::pair key(paths, context_.host.get_generation());
    if (mode_.is_enforcing() && std::exchange(boundaries_key_, key) != key)
      boundaries_ = find_write_boundaries(*paths, context_.host.get_table());
    return boundaries_;
  }

  void attach_compartment(Compartment& compartment) override {
    Group& group = find_or_create_group(compartment);
    checkers_.try_emplace(
        compartment.id(), context_, mode_, compartment, group.fd.get(), group.cache, reporter_,
        [this, &compartment] { return list_mounted_places(compartment.paths); },
        [this, id = compartment.id()](uint64_t mount_id) { checkers_by_mount_[mount_id] = &checkers_.at(id); });
    update_compartment(compartment);
  }

  void apply_file_changes() override {
    for (auto& [key, group] : groups_) group.cache.handle_moves();
  }

  void update_compartment(Compartment& compartment) override { checkers_.at(compartment.id()).update_mounts(); }

  void detach_compartment(Compartment& compartment) override {
    const auto checker = checkers_.find(compartment.id());
    if (checker == checkers_.end()) return;
    std::erase_if(checkers_by_mount_, [&](const auto& entry) { return entry.second == &checker->second; });
    checkers_.erase(checker);
  }

  void raise_label(Compartment& compartment, Label label, RaiseQueue::Done done) override {
    checkers_.at(compartment.id()).raise_label(label, Label(PAPC_ANY_LABEL), std::move(done));
  }

  // A mount that was made read-only, or writable at another label, cannot be changed while it is in use.
  bool can_replace_paths(const Compartment& compartment, const PathTable& before) const override {
    return !mode_.is_enforcing() ||
           std::ranges::none_of(compartment.mounts.value().get_mounts().mounts(), [&](const auto& mount) {
             const papc_place was = before.at(mount.second.root);
             const papc_place now = compartment.paths->at(mount.second.root);
             return (now.flags & PAPC_WRITABLE) != 0 && ((was.flags & PAPC_WRITABLE) == 0 || was.label != now.label);
           });
  }

 private:
  // An ignore mark applies to every compartment of its group.
  struct Group {
    Group(PortableEngine& engine, const EngineContext& context)
        : fd(create_fanotify_group(context.uid, FAN_CLASS_CONTENT)),
          cache(context.loop, context.host, fd.get(), create_fanotify_group(context.uid, FAN_REPORT_FID)),
          open_pending(context.loop, fd.get(), Event::On::readable, [&] { engine.handle_opens_and_poll(*this); }) {
      open_pending.arm();
    }

    Fd fd;
    OpenCache cache;
    Event open_pending;
  };

  Group& find_or_create_group(const Compartment& compartment) {
    return groups_.try_emplace(compartment.reports_all_reads, *this, context_).first->second;
  }

  // Waking this process costs more than a response does. So after an open it polls briefly for the next, unless polling
  // has recently found nothing, as happens when both processes share a CPU.
  void handle_opens_and_poll(const Group& group) {
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    handle_opens(group.fd.get());
    if (opens_until_polling_ > 0) {
      --opens_until_polling_;
      return;
    }
    const auto start = Clock::now();
    auto last_open = start;
    for (auto now = start; now - last_open < 60us && now - start < 1ms; now = Clock::now()) {
      if (group.cache.has_pending_work()) return;
      if (handle_opens(group.fd.get())) last_open = Clock::now();
    }
    if (last_open == start) opens_until_polling_ = 32;
  }

  // The read opens each file in this process, so it blocks if the file's filesystem does. If that open fails, the
  // kernel denies the event.
  bool handle_opens(int group) {
    std::array<fanotify_event_metadata, 64> events;
    const ssize_t size = read(group, events.data(), sizeof events);
    for (const auto& event : std::span(events.data(), std::max<ssize_t>(size, 0) / sizeof events[0])) {
      const auto respond = [group, file = std::make_shared<Fd>(event.fd)](papc_verdict verdict) {
        const fanotify_response response{file->get(), verdict == PAPC_ALLOW ? uint32_t{FAN_ALLOW} : FAN_DENY};
        write_all(group, {reinterpret_cast<const char*>(&response), sizeof response});
      };
      struct statx status{};
      const bool has_status = statx(event.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                                    STATX_TYPE | STATX_CTIME | STATX_NLINK | STATX_INO | STATX_MNT_ID, &status) == 0;
      if (const auto found = checkers_by_mount_.find(status.stx_mnt_id);
          has_status && found != checkers_by_mount_.end()) {
        found->second->check_open(read_link(fd_directory_.get(), std::to_string(event.fd)), status, event.pid, respond);
      } else {
        respond(PAPC_UNPLACED);
      }
    }
    return size > 0;
  }

  EngineContext context_;
  SupervisorMode mode_;
  std::map<bool, Group> groups_;  // by Compartment::reports_all_reads
  Fd fd_directory_ = open_file("/proc/self/fd", O_PATH);
  FlowReporter reporter_;
  std::map<CompartmentId, AccessChecker> checkers_;
  std::map<uint64_t, AccessChecker*> checkers_by_mount_;
  std::pair<std::shared_ptr<const PathTable>, uint64_t> boundaries_key_;  // with the generation of the host's mounts
  std::set<std::string> boundaries_;
  unsigned opens_until_polling_ = 32;
};

class PortableProvider final : public EngineProvider {
 public:
  // The group is created only to test the kernel.
  explicit PortableProvider(SupervisorMode mode) : mode_(mode) { create_fanotify_group(0, FAN_CLASS_CONTENT); }

  std::string get_name() const override { return "portable"; }
  bool emulates_changes() const override { return true; }
  std::unique_ptr<Engine> create_engine(const EngineContext& context) override {
    return std::make_unique<PortableEngine>(context, mode_);
  }

 private:
  SupervisorMode mode_;
};

}  // namespace

std::unique_ptr<EngineProvider> load_portable_engine(SupervisorMode mode) {
  return std::make_unique<PortableProvider>(mode);
}

}  // namespace papc
