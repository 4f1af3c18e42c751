#include "http/server/tokens.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "http/body.h"

namespace papc::http {
namespace {

constexpr size_t min_token_length = 22;  // 128 bits in base64
constexpr std::string_view digest_prefix = "sha256:";

bool is_token_character(unsigned char c) {
  return std::isalnum(c) != 0 || std::string_view("-._~+/=").contains(static_cast<char>(c));
}

}  // namespace

Tokens::Tokens(std::string text, const std::string& source) {
  if (!is_utf8(text) || text.contains('\0')) throw Error(source + " is not UTF-8", "Save it as that");
  drop_byte_order_mark(text);
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  std::set<Digest> seen;
  for (const std::string_view line : split(text, '\n')) {
    const auto reject = [&](const std::string& cause, const std::string& remedy) {
      const auto number = 1 + std::count(text.c_str(), line.begin(), '\n');
      return Error(fmt::format("{}, line {}: {}", source, number, cause), remedy);
    };
    std::vector<std::string_view> words = split(line.substr(0, line.find('#')), ' ');
    if (words.empty()) continue;
    if (words.size() > 3) throw reject("there are too many words", "Write TOKEN [PRINCIPAL [CONVERSATION]]");
    Digest digest = compute_digest(words[0]);
    if (words[0].starts_with(digest_prefix)) {
      const std::string_view digits = words[0].substr(digest_prefix.size());
      if (digits.size() != 2 * digest.size() ||
          sodium_hex2bin(digest.data(), digest.size(), digits.data(), digits.size(), nullptr, nullptr, nullptr) != 0)
        throw reject("a digest is 64 hexadecimal digits", "Make it with `printf %s TOKEN | sha256sum`");
    } else if (words[0].size() < min_token_length || !std::ranges::all_of(words[0], is_token_character)) {
      throw reject(fmt::format("a token is at least {} letters, digits or any of -._~+/=", min_token_length),
                   "Make one with `openssl rand -hex 32`, and put it first on its line");
    }
    if (!std::all_of(words.begin() + 1, words.end(), is_name))
      throw reject("a principal or conversation has a bad name", std::string("Use ") + name_rule);
    if (!seen.insert(digest).second) throw reject("this token is on an earlier line too", "Give each line its own");
    words.resize(3);
    entries_.emplace_back(digest, Bearer{std::string(words[1]), std::string(words[2])});
  }
  if (entries_.empty()) throw Error(source + " holds no token", "Add one, or remove the file to have one made");
}

Tokens Tokens::load(const std::string& path) {
  const Fd file = open_file(path, O_RDONLY);
  struct stat status{};
  check(fstat(file.get(), &status), "examine " + path);
  if (S_ISDIR(status.st_mode)) throw Error(path + " is a directory", "Name a file of tokens");
  if ((status.st_mode & (S_IWGRP | S_IROTH | S_IWOTH)) != 0)
    throw Error("other users can read or change the tokens in " + path, "Replace them, and `chmod 600` the file");
  if (status.st_uid != geteuid() && status.st_uid != 0)
    throw Error(path + " belongs to another user, who could choose the tokens", "Name a file of your own");
  return {read_all(file.get()), path};
}

bool Tokens::create(const std::string& path) {
  if (access(path.c_str(), F_OK) == 0) return false;
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;)
    mkdir(path.substr(0, slash).c_str(), 0700);  // open_file() reports a failure
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!write_all(file.get(), generate_secret() + "\n")) fail("write " + path);
  return true;
}

Tokens::Digest Tokens::compute_digest(std::string_view token) {
  Digest digest{};
  crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(token.data()), token.size());
  return digest;
}

const Bearer* Tokens::find(std::string_view token) const {
  const Digest given = compute_digest(token);
  const Bearer* found = nullptr;
  for (const auto& [digest, bearer] : entries_) {
    if (sodium_memcmp(digest.data(), given.data(), given.size()) == 0) found = &bearer;
  }
  return found;
}

std::string generate_secret() {
  std::array<unsigned char, 32> bytes{};
  check(getentropy(bytes.data(), bytes.size()), "get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace papc::http
