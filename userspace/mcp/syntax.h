// Checks that a line is JSON which every parser reads alike, and lists its outer members. It can start on a line that
// is still arriving, as no library's parser can, so a large message is neither walked afterwards nor all in one go.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace papc::mcp {

inline constexpr size_t max_depth = 512;
inline constexpr size_t max_batch = 65536;

class SyntaxCheck {
 public:
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
    std::string_view of(std::string_view line) const { return line.substr(begin, end - begin); }
  };
  // Level 0 is the line's object, or each element of its array. Below that, only objects are entered, down to level 3.
  struct Member {
    int level;
    Range key;  // with its quotes
    Range value;
  };

  SyntaxCheck();
  SyntaxCheck& operator=(SyntaxCheck&&) noexcept;
  ~SyntaxCheck();

  // Each call has all of the line so far, which may have moved.
  void advance(std::string_view start);
  // `line_padding` bytes after it can be read.
  void finish(std::string_view line);
  // Starts on another line, and keeps the memory.
  void restart();

  // Empty while the line is sound.
  const std::string& fault() const { return fault_; }
  // In the order in which they start.
  const std::vector<Member>& outline() const { return outline_; }
  // The memory that grows with the number of keys and members.
  size_t get_allocated_bytes() const { return keys_.capacity() * sizeof(Key) + outline_.capacity() * sizeof(Member); }

 private:
  struct Key {
    uint64_t hash;
    Range range;
  };
  struct Container {
    uint64_t hashes;   // a bit for each key's hash
    uint64_t repeats;  // those that were set twice
    uint32_t member;   // its own index in the outline, if it is there
    uint32_t first_key;
    int level;  // of its members
    char closer;
  };
  struct Progress {
    size_t scanned = 0;
    size_t decoded = 0;  // as UTF-8
    size_t walked = 0;
    size_t last_pause = 0;  // just past a comma or colon
    size_t strings = 0;
    size_t depth = 0;
    size_t keys = 0;
    size_t messages = 0;
    bool in_string = false;
    bool in_escape = false;
  };
  struct Parser;

  void read_until(std::string_view line, size_t end);
  void scan(std::string_view line, size_t end);
  void walk(std::string_view text);
  void list(int level, const Key* key, uint32_t begin);
  uint64_t hash_decoded(const char* line, Range key);
  std::string decoded(const char* line, Range key);
  void refuse_repeats(const char* line, std::span<Key> keys);

  Progress at_;
  // Progress says how much of each of these is in use. They have room for all that a walk can add.
  std::vector<uint32_t> string_ends_;  // of those that have been scanned and not walked
  std::vector<Container> open_;        // the first stands for the line
  std::vector<Key> keys_;              // of the open objects
  std::vector<Member> outline_;
  std::string fault_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace papc::mcp
