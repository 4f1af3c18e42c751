// Makes kernel flows at a steady rate, for tests/bench/audit: UDP sends to loopback ports that the policy does not
// list, each of which the kernel refuses and reports. No two in 50,000 are equal, so none is folded.
//
//   flood_bench COUNT RATE
#include <arpa/inet.h>
#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  const uint64_t count = argc == 3 ? papc::to_number(argv[1]) : 0;
  const uint64_t rate = argc == 3 ? papc::to_number(argv[2]) : 0;
  if (rate == 0) {
    fmt::print(stderr, "usage: flood_bench COUNT RATE\n");
    return 2;
  }
  const papc::Fd sender(papc::check(socket(AF_INET, SOCK_DGRAM, 0), "create a socket"));
  const auto start = std::chrono::steady_clock::now();
  uint64_t refused = 0;
  for (uint64_t index = 0; index < count; ++index) {
    if (index % 200 == 0) std::this_thread::sleep_until(start + std::chrono::nanoseconds(1s) * index / rate);
    const sockaddr_in to{AF_INET, htons(10'000 + index % 50'000), {htonl(INADDR_LOOPBACK)}};
    refused += sendto(sender.get(), "", 0, 0, reinterpret_cast<const sockaddr*>(&to), sizeof to) < 0 ? 1 : 0;
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  fmt::print("{} sends refused, {:.0f} a second\n", refused, static_cast<double>(refused) / taken.count());
}
