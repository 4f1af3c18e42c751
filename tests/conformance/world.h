// The places, peers and policy that the flow cases run in.
#pragma once

#include "daemon.h"
#include "observer.h"

namespace papc::test {

inline constexpr const char* secret = "SECRET-742000";

// The files and peers of one run, made anew for it.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  static std::string path() { return test_root() + "/w"; }
  static std::string tmp_place() { return "/tmp/" + test_root().substr(test_root().rfind('/') + 1); }
  static std::string policy();
  // One daemon serves all the cases.
  static Daemon& daemon();
  // For a test that has stopped that daemon. The next call of daemon() starts another, with the same state.
  static void discard_daemon();

  Observer& observer() { return *observer_; }
  // Where the secret has got to that is lower than finance, or "". Waits for the data that is still in transit.
  std::string leak();
  // A description of every file that no labelled compartment may change.
  static std::string lower_files();

 private:
  std::optional<Observer> observer_;
};

}  // namespace papc::test
