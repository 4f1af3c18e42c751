// Runs a command some times, with no input or output, and prints each run's elapsed and processor milliseconds.
//
//   stopwatch_bench RUNS PAUSE_MS COMMAND...
//
// An argument of FILTER becomes a descriptor that holds papc's seccomp filter, for a peer to load.
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "seccomp_programs.h"

int main(int argc, char** argv) try {
  using namespace papc;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  if (argc < 4) throw Error("usage: stopwatch_bench RUNS PAUSE_MS COMMAND...");
  // In a compartment, process 1 performs some calls for the command.
  const auto time_of_init = [in_compartment = getppid() == 1]() -> Milliseconds {
    return std::chrono::nanoseconds(in_compartment ? to_number(read_file("/proc/1/schedstat")) : 0);
  };
  Fd filter;
  std::string filter_number;
  if (char** word = std::find(argv, argv + argc, std::string_view("FILTER")); *word != nullptr) {
    filter = Fd(dup(seal_bytes(get_compartment_filter(false, false)).get()));
    filter_number = std::to_string(filter.get());
    *word = filter_number.data();
  }
  const Fd null = open_file("/dev/null", O_RDWR);
  const Fd report = duplicate(STDOUT_FILENO);
  for (int stream = 0; stream < 3; ++stream) dup2(null.get(), stream);

  for (int runs = std::stoi(argv[1]); runs > 0; --runs) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(argv[2])));
    if (filter) lseek(filter.get(), 0, SEEK_SET);
    const Milliseconds init_before = time_of_init();
    const auto start = std::chrono::steady_clock::now();
    pid_t child = 0;
    if (posix_spawnp(&child, argv[3], nullptr, nullptr, argv + 3, environ) != 0) return 127;
    int status = 0;
    rusage used{};
    check(wait4(child, &status, 0, &used), "wait");
    const Milliseconds elapsed = std::chrono::steady_clock::now() - start;
    if (status != 0) return 1;
    const auto of = [](timeval time) {
      return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
    };
    write_all(report.get(),
              fmt::format("{} {}\n", elapsed.count(),
                          Milliseconds(of(used.ru_utime) + of(used.ru_stime) + time_of_init() - init_before).count()));
  }
} catch (const std::exception& error) {
  papc::write_all(STDERR_FILENO, error.what());
  return 2;
}
