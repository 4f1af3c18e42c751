// Reads a document's nodes as the types that a policy expects. Messages about a type never quote the value.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "policy/document.h"
#include "policy/faults.h"
#include "policy/wording.h"

namespace papc::policy {

class Value;

// Called with a value. An Error that it throws becomes a fault at that value, and reading goes on with the next.
using Visit = std::function<void(const Value&)>;
using VisitMember = std::function<void(const std::string&, const Value&)>;

enum class Need { optional, required };

struct Key {
  std::string_view name;
  Need need;
  Visit read;
};

class Value {
 public:
  Value(const Node& root, Faults& faults) : Value(root, faults, "", false) {}

  size_t offset() const { return node_.offset; }
  bool is_number() const { return std::holds_alternative<double>(node_.content); }
  bool is_string() const { return std::holds_alternative<std::string>(node_.content); }

  // These throw an Error if the value is anything else.
  bool boolean() const;
  double fraction() const;
  int64_t integer(int64_t least, int64_t most) const;
  const std::string& string() const;
  const std::string& nonblank() const;
  const std::string& name() const;
  // Anything but a list or an object, as compact JSON.
  std::string scalar() const;
  // The index of the value in `words`.
  size_t choice(Words words) const;

  // A list.
  void each(const Visit& visit, size_t limit = SIZE_MAX) const;
  std::vector<std::string> strings(const std::function<std::string(const Value&)>& read_entry) const;
  // An object with any keys.
  void each_member(const VisitMember& visit) const { members(visit, SIZE_MAX, false); }
  // An object whose keys are names of the policy's choosing.
  void each_named(const VisitMember& visit, size_t limit = SIZE_MAX) const { members(visit, limit, true); }
  // An object with these keys, which are read in the order given. True if it held no fault.
  bool read(std::initializer_list<Key> keys) const;

 private:
  Value(const Node& node, Faults& faults, std::string_view key, bool is_entry)
      : node_(node), faults_(faults), key_(key), is_entry_(is_entry) {}

  template <typename Content>
  const Content& as(const char* expected, const char* remedy) const;
  void members(const VisitMember& visit, size_t limit, bool keys_are_names) const;
  std::string subject() const;
  void stop_past(size_t limit, size_t offset) const;

  const Node& node_;
  Faults& faults_;
  std::string_view key_;
  bool is_entry_;  // of the list that `key_` names
};

}  // namespace papc::policy
