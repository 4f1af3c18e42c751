// Finds a compartment's TCP listeners from inside it, where /proc shows only its own processes.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "http/address.h"

namespace papc::http {

struct Listener {
  Address address;  // the address to connect to
  ino_t inode = 0;
  std::string holder;  // the /proc path of a descriptor for it

  // Whether `holder` still refers to the socket. If so, no other process can have bound `address`.
  bool is_held() const;
};

// Parses /proc/net/tcp or tcp6. Each `holder` is empty.
std::vector<Listener> parse_listeners(std::string_view table);
std::vector<Listener> find_own_listeners();

}  // namespace papc::http
