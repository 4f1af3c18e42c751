// Fills a store with flow records, and says how fast they were saved. tests/bench/audit then queries it.
//
//   audit_bench DIRECTORY RECORDS [RATE]
//
// With a RATE, records are offered at that many a second and any that is turned away is lost. With none, they are
// offered as fast as the journal has room.
#include <fmt/core.h>

#include <future>
#include <random>

#include "audit/store.h"
#include "base/text.h"

namespace {

using namespace papc;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr uint32_t user = 61001;
constexpr uint64_t compartments_at_once = 16;
constexpr uint64_t records_a_generation = 32'000;
constexpr uint64_t files_a_project = 500;

// Sixteen servers work at once, each for 2,000 flows in a project of its own. One flow in five is a write.
class Workload {
 public:
  Record flow(uint64_t index) {
    const uint64_t compartment =
        100 + index / records_a_generation * compartments_at_once + random_() % compartments_at_once;
    const uint64_t file = random_() % files_a_project;
    const bool refused = index % 100'000 == 50'000;
    return {.refused = refused,
            .uid = user,
            .compartment = compartment,
            .pid = 4242,
            .conversation = fmt::format("chat-{}", compartment),
            .principal = "analyst",
            .server = fmt::format("files-{}", compartment % compartments_at_once),
            .reason = refused ? "read-only" : "",
            .operation = random_() % 5 == 0 ? "write" : "read",
            .object = fmt::format("/srv/acme/projects/p{}/src/m{}/file-{}.txt", compartment, file % 20, file),
            .process = "node"};
  }

 private:
  std::mt19937_64 random_{std::random_device()()};
};

// A chain that spans the store: the first read is its first record, and the refusal its last.
class Story {
 public:
  explicit Story(AuditStore& store) : store_(store) {}

  void begin() {
    add(1, "first", RecordKind::launch, "", "", "", "");
    read(1, "first", "/srv/acme/finance/budget.txt");
  }
  void copy() { add(1, "first", RecordKind::flow, "finance", "write", "/srv/acme/finance/copy.txt", "finance"); }
  void read_copy() {
    add(2, "second", RecordKind::launch, "", "", "", "");
    read(2, "second", "/srv/acme/finance/copy.txt");
    add(2, "second", RecordKind::raise, "finance", "conversation", "", "finance");
  }
  void leak() {
    add(3, "second", RecordKind::launch, "finance", "", "", "");
    add(3, "second", RecordKind::flow, "finance", "connect", "192.0.2.1:443", "", "write-down");
  }

 private:
  void read(uint64_t compartment, const char* conversation, const char* file) {
    add(compartment, conversation, RecordKind::flow, "", "read", file, "finance");
    add(compartment, conversation, RecordKind::raise, "finance", "server", file, "finance");
  }
  void add(uint64_t compartment, const char* conversation, RecordKind kind, const char* label, const char* operation,
           const char* object, const char* object_label, const std::string& refusal = "") {
    store_.append({.kind = kind,
                   .refused = !refusal.empty(),
                   .uid = user,
                   .compartment = compartment,
                   .conversation = conversation,
                   .principal = "analyst",
                   .server = "story",
                   .label = label,
                   .object_label = object_label,
                   .reason = refusal,
                   .operation = operation,
                   .object = object});
  }

  AuditStore& store_;
};

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    fmt::print(stderr, "usage: audit_bench DIRECTORY RECORDS [RATE]\n");
    return 2;
  }
  const uint64_t records = to_number(argv[2]);
  const uint64_t rate = argc > 3 ? to_number(argv[3]) : 0;
  AuditStore store(argv[1]);
  Workload workload;
  Story story(store);
  uint64_t fullest = 0;
  const auto start = Clock::now();
  story.begin();
  for (uint64_t index = 0; index < records; ++index) {
    if (index % 1000 == 0) {
      if (rate != 0) std::this_thread::sleep_until(start + std::chrono::nanoseconds(1s) * index / rate);
      while (rate == 0 && store.unsaved_bytes() > Journal::capacity / 2) std::this_thread::sleep_for(1ms);
      fullest = std::max(fullest, store.unsaved_bytes());
    }
    if (index == records / 3) story.copy();
    if (index == records / 3 * 2) story.read_copy();
    store.append(workload.flow(index));
  }
  story.leak();
  std::promise<int64_t> head;
  store.read([&](AuditReader& reader) { head.set_value(reader.extent().head.id); });
  const auto saved = static_cast<double>(head.get_future().get());
  fmt::print("{:.0f} records saved, {:.0f} a second, {} lost; {:.0f} bytes each; the journal held at most {} KiB\n",
             saved, saved / seconds_since(start), store.tally().turned_away,
             static_cast<double>(store.saved_bytes()) / saved, fullest >> 10);
  fmt::print("{:.2f} us of processor time a record, on all threads\n",
             1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC / saved);
}
