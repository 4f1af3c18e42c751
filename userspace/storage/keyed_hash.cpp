#include "storage/keyed_hash.h"

#include <fcntl.h>
#include <sodium.h>

#include <array>

#include "base/error.h"
#include "base/fd.h"

namespace papc {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

using Digest = std::array<unsigned char, 16>;

std::string format_digest(const Digest& digest) {
  std::array<char, 2 * sizeof digest + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), digest.data(), digest.size());
}

}  // namespace

KeyedHash::KeyedHash(const std::string& key_file) {
  if (sodium_init() < 0) throw Error("libsodium cannot start");
  const Fd file = open_file(key_file, O_RDWR | O_CREAT, 0600);
  key_ = read_all(file.get());
  if (key_.size() == key_size) return;
  if (!key_.empty()) throw Error("the store's " + key_file + " is damaged", "Run `sudo papc state check`");
  key_.resize(key_size);
  randombytes_buf(key_.data(), key_.size());
  if (!write_all(file.get(), key_) || fsync(file.get()) != 0) fail("save the store's key");
}

std::string KeyedHash::operator()(std::string_view bytes) const {
  Digest digest{};
  crypto_generichash(digest.data(), digest.size(), bytes_of(bytes), bytes.size(), bytes_of(key_), key_.size());
  return format_digest(digest);
}

IncrementalHash::IncrementalHash(const KeyedHash& keyed_hash) : state_(std::make_unique<crypto_generichash_state>()) {
  crypto_generichash_init(state_.get(), bytes_of(keyed_hash.key_), keyed_hash.key_.size(), sizeof(Digest));
}

IncrementalHash::~IncrementalHash() = default;

void IncrementalHash::update(std::string_view chunk) {
  crypto_generichash_update(state_.get(), bytes_of(chunk), chunk.size());
}

std::string IncrementalHash::finish() {
  Digest digest{};
  crypto_generichash_final(state_.get(), digest.data(), digest.size());
  return format_digest(digest);
}

}  // namespace papc
