// Compartments that are built before they are requested, since building one is most of a short command's time. A spare
// has run nothing of its caller's, and is used once.
#pragma once

#include <deque>

#include "enforcement/engine.h"

namespace papc {

// Kills a compartment that is not in the registry, and waits for it.
void discard_compartment(Compartment& compartment, Engine& engine);

class CompartmentPool {
 public:
  CompartmentPool(Loop& loop, Engine& engine) : engine_(engine), idle_timer_(loop, [this] { clear(); }) {}
  CompartmentPool(const CompartmentPool&) = delete;
  CompartmentPool& operator=(const CompartmentPool&) = delete;
  ~CompartmentPool() { clear(); }

  // Records a launch, and returns whether a recent one had the same `key`.
  bool record_launch(const std::string& key);
  // `key` must determine all that the compartment was built from.
  void add_spare(std::string key, std::unique_ptr<Compartment> compartment);
  // Null if there is none.
  std::unique_ptr<Compartment> remove_spare(const std::string& key);
  void clear();

 private:
  struct Spare {
    std::string key;
    std::unique_ptr<Compartment> compartment;
  };

  void discard_oldest();

  Engine& engine_;
  std::deque<Spare> spares_;
  std::deque<size_t> recent_key_hashes_;
  Event idle_timer_;
};

}  // namespace papc
