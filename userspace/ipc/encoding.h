// Encodes a message as bytes and descriptors. A message is an aggregate of numbers, strings, containers and Fds.
#pragma once

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace papc::ipc {

struct Packet {
  std::string bytes;
  std::vector<Fd> fds;
};

template <typename Type, template <typename...> typename Template>
inline constexpr bool is_instance_of = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

// Whether every bit pattern of `Type` is a value, and it has no padding that could disclose the sender's memory.
template <typename Type>
inline constexpr bool is_plain_bytes =
    std::is_floating_point_v<Type> || (std::has_unique_object_representations_v<Type> && !std::is_same_v<Type, bool>);

// Appends `value` to `packet`, and moves its descriptors there.
template <typename Value>
void encode(Value& value, Packet& packet) {
  using Type = std::remove_const_t<Value>;
  const auto encode_count = [&](const uint32_t count) { encode(count, packet); };
  if constexpr (std::is_same_v<Type, Fd>) {
    encode_count(value ? 1 : 0);
    if (value) packet.fds.push_back(std::move(value));
  } else if constexpr (std::is_same_v<Type, bool>) {
    encode_count(value ? 1 : 0);
  } else if constexpr (std::is_same_v<Type, std::string>) {
    encode_count(value.size());
    packet.bytes += value;
  } else if constexpr (is_instance_of<Type, std::vector>) {
    encode_count(value.size());
    for (auto& element : value) encode(element, packet);
  } else if constexpr (is_instance_of<Type, std::optional>) {
    encode_count(value ? 1 : 0);
    if (value) encode(*value, packet);
  } else if constexpr (is_instance_of<Type, std::variant>) {
    encode_count(value.index());
    std::visit([&](auto& alternative) { encode(alternative, packet); }, value);
  } else if constexpr (is_plain_bytes<Type>) {
    packet.bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::ranges::range<Type>) {
    for (auto& element : value) encode(element, packet);
  } else if constexpr (!std::is_empty_v<Type>) {
    boost::pfr::for_each_field(value, [&](auto& field) { encode(field, packet); });
  }
}

// Reverses encode(). The sender need not be trusted: a malformed packet makes this throw.
class Decoder {
 public:
  explicit Decoder(Packet& packet) : bytes_(packet.bytes), fds_(packet.fds) {}

  template <typename Type>
  void decode(Type& value) {
    if constexpr (std::is_same_v<Type, Fd>) {
      if (decode_count(next_fd_index_ < fds_.size() ? 1 : 0) != 0) value = std::move(fds_[next_fd_index_++]);
    } else if constexpr (std::is_same_v<Type, bool>) {
      value = decode_count(1) != 0;
    } else if constexpr (std::is_same_v<Type, std::string>) {
      value = consume_bytes(decode_count(bytes_.size()));
    } else if constexpr (is_instance_of<Type, std::vector>) {
      for (size_t count = decode_count(bytes_.size()); count > 0; --count) decode(value.emplace_back());
    } else if constexpr (is_instance_of<Type, std::optional>) {
      if (decode_count(1) != 0) decode(value.emplace());
    } else if constexpr (is_instance_of<Type, std::variant>) {
      decode_alternative(value, decode_count(std::variant_size_v<Type> - 1));
    } else if constexpr (is_plain_bytes<Type>) {
      std::ranges::copy(consume_bytes(sizeof value), reinterpret_cast<char*>(&value));
    } else if constexpr (std::ranges::range<Type>) {
      for (auto& element : value) decode(element);
    } else if constexpr (!std::is_empty_v<Type>) {
      boost::pfr::for_each_field(value, [this](auto& field) { this->decode(field); });
    }
  }

  void require_end() const;

 private:
  template <size_t index = 0, typename Variant>
  void decode_alternative(Variant& value, size_t sent_index) {
    if constexpr (index < std::variant_size_v<Variant>)
      index == sent_index ? decode(value.template emplace<index>()) : decode_alternative<index + 1>(value, sent_index);
  }

  std::string_view consume_bytes(size_t size);
  size_t decode_count(size_t max_count);

  std::string_view bytes_;
  std::vector<Fd>& fds_;
  size_t next_fd_index_ = 0;
};

}  // namespace papc::ipc
