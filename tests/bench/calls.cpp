// Prints the median cost of some file calls in the folder given, in nanoseconds. Under `scripts/in-guest --icount`,
// that is instructions.
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/fd.h"

namespace {

using papc::check;

constexpr int samples = 501;

template <typename Call>
long median_of(Call call) {
  std::vector<long> costs(samples);
  for (int i = 0; i < samples; ++i) {
    const auto start = std::chrono::steady_clock::now();
    call(i);
    costs[i] = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(costs);
  return costs[samples / 2];
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string folder = arguments[1];
  const std::string file = folder + "/file";
  std::vector<std::string> others(samples);
  for (int i = 0; i < samples; ++i) others[i] = fmt::format("{}/{:04}", folder, i);
  const auto open_and_close = [](const std::string& path, int flags) {
    close(check(open(path.c_str(), flags), "open"));
  };

  const long clock = median_of([](int) {});
  const long for_reading = median_of([&](int) { open_and_close(file, O_RDONLY); });
  const long for_writing = median_of([&](int) { open_and_close(file, O_WRONLY); });
  const long first_time = median_of([&](int i) { open_and_close(others[i], O_RDONLY); });
  const papc::Fd both = papc::open_file(file, O_RDWR);
  char byte = 0;
  const long writing = median_of([&](int) { check(pwrite(both.get(), &byte, 1, 0), "write"); });
  const long reading = median_of([&](int) { check(pread(both.get(), &byte, 1, 0), "read"); });
  fmt::print("{} {} {} {} {}\n", for_reading - clock, for_writing - clock, first_time - clock, reading - clock,
             writing - clock);
}
