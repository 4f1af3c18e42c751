// Hashes under a key that stays in the store, so that a hash of a short secret cannot be searched for elsewhere.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct crypto_generichash_blake2b_state;

namespace papc {

class KeyedHash {
 public:
  static constexpr size_t key_size = 32;

  // Makes the key if the file does not exist.
  explicit KeyedHash(const std::string& key_file);

  // 128 bits of BLAKE2b, in hexadecimal.
  std::string operator()(std::string_view bytes) const;

 private:
  friend class IncrementalHash;
  std::string key_;
};

// Computes the same hash as KeyedHash, from consecutive chunks of the input.
class IncrementalHash {
 public:
  explicit IncrementalHash(const KeyedHash& keyed_hash);
  ~IncrementalHash();

  void update(std::string_view chunk);
  std::string finish();

 private:
  std::unique_ptr<crypto_generichash_blake2b_state> state_;
};

}  // namespace papc
