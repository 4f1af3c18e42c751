// Linked into each program of a sanitized build, to collect its reports for scripts/sanitize.
//
// papc's processes close their descriptors, change root, drop privilege and run under seccomp, so a report to stderr or
// to a log file can go unseen. A shared mapping outlasts all of those, and is inherited by each fork.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>

namespace {

struct Reports {
  size_t used;
  char text[(16 << 20) - sizeof(size_t)];
};

// Null in a program that was started inside a compartment, which has a /dev/shm of its own.
Reports* reports = nullptr;

[[gnu::constructor]] void map_reports() {
  const int file = open("/dev/shm/papc-sanitizer-reports", O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  void* mapped = mmap(nullptr, sizeof(Reports), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) reports = static_cast<Reports*>(mapped);
  close(file);
}

}  // namespace

extern "C" {

// This runs inside the sanitizer, so it calls nothing that the sanitizer intercepts.
[[clang::disable_sanitizer_instrumentation]] void __sanitizer_on_print(const char* text) {
  if (reports == nullptr) return;
  const volatile char* bytes = text;
  size_t size = 0;
  while (bytes[size] != 0) ++size;
  const size_t start = __atomic_fetch_add(&reports->used, size, __ATOMIC_RELAXED);
  for (size_t i = 0; i < size && start + i < sizeof reports->text; ++i) reports->text[start + i] = bytes[i];
}

// The leak checker traces its own process, which a compartment refuses.
int __lsan_is_turned_off() { return reports == nullptr ? 1 : 0; }

// The tests replace the environment, so the options are built in. A confined process cannot start a symbolizer.
const char* __asan_default_options() { return "symbolize=0:exitcode=86:handle_abort=1"; }
const char* __ubsan_default_options() { return "symbolize=0:exitcode=86:print_stacktrace=1"; }
const char* __tsan_default_options() { return "symbolize=0:exitcode=86"; }
}
