// The part of a checked policy that the supervisor enforces. It has no item values, and needs no parser.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/label.h"

namespace papc {

enum class Zone { private_, shared, external, quarantine };
enum class Release { abstract, rewrite };

struct Owner {
  std::string name;
  std::string abstraction = "The details are withheld.";
  Release release = Release::abstract;
  std::vector<std::string> sentences;
  std::vector<unsigned> approver_principals;
  std::vector<std::string> approver_users;  // names, or decimal ids
};

struct Principal {
  enum class View { raw, abstract };

  std::string name;
  std::vector<std::string> users;   // names, or decimal ids
  std::vector<std::string> groups;  // likewise
  Label clearance;
  int privilege = 0;
  View view = View::raw;
};

struct Place {
  std::string path;  // normal, with no trailing slash; absolute, or "~" or "~/..." for the caller's home
  Label label;
  bool writable = false;
  bool public_names = false;
  Zone zone = Zone::private_;
  bool screen = false;
  bool audit_reads = false;
};

// An IPv6 address in network order. IPv4 is held as ::ffff:a.b.c.d.
using IpAddress = std::array<uint8_t, 16>;

struct Peer {
  enum class Kind { network, host_name, unix_socket };

  std::string address;  // as the policy wrote it
  Kind kind = Kind::network;
  IpAddress ip{};         // network
  unsigned prefix = 128;  // network: leading bits of `ip` that count, so an IPv4 /8 is 104
  std::string name;       // host_name: in lower case. unix_socket: a path, in the form of Place::path
  uint16_t port = 0;      // 0 is any port
  Label label;
  Label accepts;
  bool listen = false;  // a compartment may take this TCP address, and whoever connects is this peer
  Zone zone = Zone::external;
  bool screen = false;

  bool operator==(const Peer&) const = default;
};

struct Limits {
  // Of one compartment. Absent: a default, where the host can hold one.
  std::optional<uint64_t> memory;
  std::optional<uint64_t> processes;

  // Of one user.
  size_t compartments = 512;
  uint64_t buffered_message_bytes = uint64_t{512} << 20;  // in the mediator's memory
  uint64_t cache_bytes = uint64_t{10} << 30;              // on disk, in all of the user's caches
  double audit_share = 0.25;  // the fraction of --audit-size that is safe from eviction by a user who holds more
};

struct EnforcementPolicy {
  std::string file;           // absolute
  std::vector<Owner> owners;  // by bit. After a reload, one with no name stands for a bit that is free
  std::vector<Principal> principals;
  std::vector<Place> places;
  std::vector<Peer> peers;
  Limits limits;
  std::vector<std::string> value_files;  // absolute. They hold items' values, so are as secret as the policy
  bool redacts_results = false;          // it has items, or a server that is screened

  // The owners' names, sorted.
  std::vector<std::string> names(Label label) const;
  std::string join(Label label, std::string_view separator) const;
  std::optional<Label> owner_label(std::string_view name) const;
  std::optional<unsigned> principal_index(std::string_view name) const;
};

}  // namespace papc
