// Bearer tokens, and the principal and conversation of each.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace papc::http {

// An empty name defaults to the command line's.
struct Bearer {
  std::string principal;
  std::string conversation;
};

class Tokens {
 public:
  // Each line is TOKEN [PRINCIPAL [CONVERSATION]], where TOKEN may be written as sha256:DIGEST.
  // An error names `source` and the line number, and never quotes the line.
  Tokens(std::string text, const std::string& source);
  // Throws if other users could read or modify the file.
  static Tokens load(const std::string& path);
  // Creates `path` with one new token. Returns false if it already exists.
  static bool create(const std::string& path);

  // Returns null for an unknown token. The comparison takes constant time.
  const Bearer* find(std::string_view token) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest compute_digest(std::string_view token);

  std::vector<std::pair<Digest, Bearer>> entries_;
};

// 256 random bits, in hexadecimal.
std::string generate_secret();

}  // namespace papc::http
