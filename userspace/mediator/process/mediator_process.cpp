#include "mediator/process/mediator_process.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "base/seccomp_program.h"
#include "mediator/control/mediator.h"
#include "mediator/process/supervisor_connection.h"

namespace papc {
namespace {

// Afterwards the process can open only the store's files, and has no capability.
void confine_process(Fd store, std::string seccomp_program) {
  check(fchdir(store.get()), "enter the store");
  check(chroot("."), "enter the store");
  umask(077);
  drop_capabilities();
  install_seccomp_program(std::move(seccomp_program), SECCOMP_FILTER_FLAG_TSYNC);
}

}  // namespace

void run_mediator(ipc::StartMediator start, Fd channel) {
  // By default glibc raises this threshold after a large message, and then keeps the memory of the next ones.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  Loop loop;
  SupervisorConnection supervisor(loop, std::move(channel), std::move(start.maps));
  confine_process(std::move(start.store), std::move(start.seccomp_program));
  const Mediator mediator(loop, supervisor, std::move(start.policy_snapshot), std::move(start.listener),
                          {start.engine, start.engine_reason, start.supervisor_pid, start.has_default_limits},
                          start.is_observing,
                          {std::chrono::nanoseconds(start.retention.max_age_nanoseconds), start.retention.max_bytes});
  std::ignore = malloc_trim(0);
  if (start.is_observing) spdlog::warn("{}", observing_notice);
  spdlog::info("ready, with the {} engine ({})", start.engine, start.engine_reason);

  Event heartbeat(loop, [&] {
    supervisor.send_heartbeat();
    if (start.heartbeat_microseconds != 0) heartbeat.arm_after(std::chrono::microseconds(start.heartbeat_microseconds));
  });
  heartbeat.arm_after({});
  loop.run();
}

}  // namespace papc
