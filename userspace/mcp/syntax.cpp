#include "mcp/syntax.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "base/chunk.h"
#include "base/error.h"
#include "mcp/line_reader.h"

namespace papc::mcp {
namespace {

using chunk::Lanes;

constexpr int deepest_listed = 3;
constexpr int unlisted = deepest_listed + 1;
// Strings are found this many bytes at a time, which are then walked while they are in the cache.
constexpr size_t slice = 8192;
constexpr size_t longest_escape = 6;

static_assert(line_padding >= std::max(chunk::size, simdjson::SIMDJSON_PADDING));
static_assert(max_message_bytes < UINT32_MAX);

[[noreturn, gnu::noinline]] void refuse_syntax() { throw Error("it is not valid JSON"); }

void require(bool holds) {
  if (!holds) [[unlikely]]
    refuse_syntax();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Half of a surrogate pair passes: JavaScript writes one whenever it cuts a string inside a character.
bool is_rare_escape(const char* letter, const char* end) {
  const auto is_hex = [](char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); };
  if (*letter == 'u') return end - letter > 4 && std::all_of(letter + 1, letter + 5, is_hex);
  return *letter == 'b' || *letter == 'f' || *letter == '/';
}

// These need no bound, since what is walked ends in punctuation.
const char* skip_blanks(const char* at) {
  while (*at <= ' ' && (*at == ' ' || *at == '\t')) [[unlikely]]
    ++at;
  return at;
}

const char* skip_digits(const char* at) {
  require(is_digit(*at));
  while (is_digit(*++at)) {
  }
  return at;
}

[[gnu::always_inline]] inline const char* skip_word_or_number(const char* at) {
  if (*at > '9') {
    constexpr std::array<uint64_t, 3> words{0x65'75'72'74, 0x6c'6c'75'6e, 0x65'73'6c'61'66};  // true, null, false
    const bool is_false = *at == 'f';
    const uint64_t word = chunk::word_at(at) & chunk::first_lanes(32 + 8 * size_t{is_false});
    require(int{word == words[0]} + int{word == words[1]} + int{word == words[2]} != 0);  // with no branch on which
    return at + 4 + size_t{is_false};
  }
  if (*at == '-') ++at;
  at = *at == '0' ? at + 1 : skip_digits(at);
  if (*at == '.') at = skip_digits(at + 1);
  if (*at == 'e' || *at == 'E') at = skip_digits(at + (at[1] == '+' || at[1] == '-' ? 2 : 1));
  return at;
}

// Eight bytes after `text` can be read. `escaped` is set if it has a backslash.
[[gnu::always_inline]] inline uint64_t hash_of(std::string_view text, bool& escaped) {
  constexpr uint64_t ones = 0x0101'0101'0101'0101;
  uint64_t hash = 0;
  for (size_t at = 0; at < text.size(); at += sizeof hash) {
    const uint64_t word = chunk::word_at(text.data() + at) & chunk::first_lanes(8 * (text.size() - at));
    const uint64_t others = word ^ ones * '\\';
    escaped |= ((others - ones) & ~others & ones << 7) != 0;
    hash = (std::rotl(hash, 23) ^ word) * 0x9e37'79b9'7f4a'7c15;
  }
  return hash;
}

}  // namespace

struct SyntaxCheck::Parser : simdjson::ondemand::parser {};

SyntaxCheck::SyntaxCheck() = default;
SyntaxCheck& SyntaxCheck::operator=(SyntaxCheck&&) noexcept = default;
SyntaxCheck::~SyntaxCheck() = default;

// Checks the insides of strings, and notes where each ends.
void SyntaxCheck::scan(std::string_view line, size_t end) {
  string_ends_.resize(std::max(string_ends_.size(), at_.strings + (end - at_.scanned) / 2 + chunk::size));
  chunk::with_widest([this, line, end](auto set) {
    uint32_t* string_end = string_ends_.data() + at_.strings;
    Lanes in_escape = at_.in_escape;
    bool is_open = at_.in_string;
    const auto take = [&](size_t at, Lanes used) {
      const char* bytes = line.data() + at;
      const Lanes backslashes = set.equal(bytes, '\\');
      const Lanes marks = set.equal(bytes, '"');
      const Lanes escapes = chunk::escape_starts(backslashes & ~in_escape);
      const Lanes escaped = (escapes << 1 | in_escape) & used;
      const Lanes quotes = marks & ~escaped & used;
      // This is a branch so that the next chunk does not wait for the answer.
      in_escape = 0;
      if (backslashes >> (chunk::size - 1) != 0) [[unlikely]] {
        in_escape = escapes >> (chunk::size - 1);
        asm("");
      }
      Lanes in_string = used;
      if (quotes != 0 || !is_open) {
        in_string = chunk::within_quotes(quotes, is_open);
        is_open = in_string >> (chunk::size - 1) != 0;
        if (const Lanes pauses = chunk::any_of(set, bytes, ',', ':') & ~in_string & used)
          at_.last_pause = at + std::bit_width(pauses);
        // They are stored in eights, wanted or not, since their number cannot be predicted.
        Lanes ends = quotes & ~in_string;
        uint32_t* stored = std::exchange(string_end, string_end + std::popcount(ends));
        do {
#pragma GCC unroll 8
          for (int count = 0; count < 8; ++count, ends &= ends - 1) *stored++ = at + 1 + std::countr_zero(ends);
        } while (ends != 0);
      }
      require((chunk::between(set, bytes, 0, ' ' - 1) & in_string & used) == 0);
      Lanes rare = escaped & ~(backslashes | marks | chunk::any_of(set, bytes, 'n', 't', 'r'));
      for (; rare != 0; rare &= rare - 1) require(is_rare_escape(bytes + std::countr_zero(rare), line.end()));
    };
    size_t at = at_.scanned;
    for (; at + chunk::size <= end; at += chunk::size) take(at, chunk::all);
    if (at < end) take(at, chunk::first_lanes(end - at));
    at_.scanned = end;
    at_.strings = string_end - string_ends_.data();
    at_.in_escape = in_escape != 0;
    at_.in_string = is_open;
  });
}

// Parsers differ on half of a surrogate pair, so simdjson's refusal of one stands in a key.
std::string SyntaxCheck::decoded(const char* line, Range key) {
  if (!parser_) parser_ = std::make_unique<Parser>();
  const size_t size = key.end - key.begin;
  auto token = parser_->iterate(line + key.begin, size, size + line_padding);
  std::string_view text;
  require(token.get_string().get(text) == simdjson::SUCCESS);
  return std::string(text);
}

[[gnu::noinline]] uint64_t SyntaxCheck::hash_decoded(const char* line, Range key) {
  const std::string padded = decoded(line, key).append(sizeof(uint64_t), '\0');
  bool escaped = false;
  return hash_of(std::string_view(padded).substr(0, padded.size() - sizeof(uint64_t)), escaped);
}

[[gnu::noinline]] void SyntaxCheck::refuse_repeats(const char* line, std::span<Key> keys) {
  constexpr size_t few = 24;
  if (keys.size() <= few) {
    size_t equal_pairs = 0;
    for (const Key& key : keys) equal_pairs += std::ranges::count(keys.data(), &key, key.hash, &Key::hash);
    if (equal_pairs == 0) return;
  }
  std::ranges::sort(keys, {}, &Key::hash);
  for (auto run = keys.begin(); (run = std::ranges::adjacent_find(run, keys.end(), {}, &Key::hash)) != keys.end();) {
    std::vector<std::string> texts;
    for (const uint64_t hash = run->hash; run != keys.end() && run->hash == hash; ++run)
      texts.push_back(decoded(line, run->range));
    std::ranges::sort(texts);
    if (std::ranges::adjacent_find(texts) != texts.end()) throw Error("an object has the same key twice");
  }
}

[[gnu::noinline]] void SyntaxCheck::list(int level, const Key* key, uint32_t begin) {
  if (level == 0 && ++at_.messages > max_batch)
    throw Error("it is a batch of more than " + std::to_string(max_batch) + " messages");
  outline_.push_back({level, level == 0 ? Range() : key[-1].range, {begin}});
}

// `text` is the line up to a comma, a colon or its last bracket, and all of it has been scanned.
void SyntaxCheck::walk(std::string_view text) {
  const char* const line = text.begin();
  if (keys_.size() < at_.keys + at_.strings) keys_.resize(2 * (at_.keys + at_.strings));
  open_.resize(max_depth + 1);
  const char* at = line + at_.walked;
  const char* const stop = text.end();
  const uint32_t* string_end = string_ends_.data();
  Container* const outermost = open_.data();
  Container* inner = outermost + at_.depth;
  Key* const keys = keys_.data();
  Key* key = keys + at_.keys;
  const auto offset = [&] { return static_cast<uint32_t>(at - line); };
  for (bool has_key = at > line && at[-1] == ':'; at != stop; has_key = false) {
    at = skip_blanks(at);
    if (inner->closer == '}' && !has_key) {
      require(*at == '"');
      const Range range{offset(), *string_end++};
      bool escaped = false;
      uint64_t hash = hash_of({at + 1, range.end - range.begin - 2}, escaped);
      if (escaped) hash = hash_decoded(line, range);
      *key++ = {hash, range};
      const uint64_t bit = uint64_t{1} << (hash >> 58);
      inner->repeats |= inner->hashes & bit;
      inner->hashes |= bit;
      at = skip_blanks(line + range.end);
      require(*at++ == ':');
      if (at == stop) break;
      at = skip_blanks(at);
    }

    const char first = *at;
    const bool is_batch = inner == outermost && first == '[';
    const bool is_listed = inner->level <= deepest_listed && !is_batch;
    if (is_listed) list(inner->level, key, offset());
    if (first == '{' || first == '[') {
      if (inner == outermost + max_depth) throw Error("it is nested more than " + std::to_string(max_depth) + " deep");
      inner[1] = {.member = static_cast<uint32_t>(is_listed ? outline_.size() - 1 : UINT32_MAX),
                  .first_key = static_cast<uint32_t>(key - keys),
                  .level = is_batch       ? 0
                           : first == '{' ? inner->level + 1
                                          : unlisted,
                  .closer = first == '{' ? '}' : ']'};
      at = skip_blanks(at + 1);
      if (*at != (++inner)->closer) continue;
    } else {
      require(inner != outermost);
      at = first == '"' ? line + *string_end++ : skip_word_or_number(at);
      if (is_listed) outline_.back().value.end = offset();
    }

    while (*(at = skip_blanks(at)) != ',') {
      require(*at++ == inner->closer);
      if (inner->repeats != 0) refuse_repeats(line, {keys + inner->first_key, key});
      key = keys + inner->first_key;
      if (inner->member != UINT32_MAX) outline_[inner->member].value.end = offset();
      if (--inner == outermost) {
        if (at != stop) throw Error("there is text after the message");
        return;
      }
      require(at != stop);
    }
    ++at;
  }
  at_.walked = text.size();
  at_.depth = inner - outermost;
  at_.keys = key - keys;
  at_.strings -= string_end - string_ends_.data();
  std::memmove(string_ends_.data(), string_end, at_.strings * sizeof *string_end);
}

void SyntaxCheck::read_until(std::string_view line, size_t end) {
  while (at_.scanned < end) {
    const size_t slice_end = std::min(end, at_.scanned + slice);
    size_t whole = slice_end;  // the end of its last whole character
    while (whole < line.size() && slice_end - whole < 3 && (line[whole] & 0xc0) == 0x80) --whole;
    require(simdjson::validate_utf8(line.data() + at_.decoded, whole - at_.decoded));
    at_.decoded = whole;
    scan(line, slice_end);
    if (at_.last_pause > at_.walked) walk(line.substr(0, at_.last_pause));
    require(at_.strings <= 1);  // two strings have a comma or colon between them
  }
}

void SyntaxCheck::advance(std::string_view start) try {
  // This leaves out what could be a line's end, too.
  if (fault_.empty() && start.size() > line_padding + longest_escape)
    read_until(start, (start.size() - line_padding - longest_escape) / chunk::size * chunk::size);
} catch (const Error& error) {
  fault_ = error.what();
}

void SyntaxCheck::finish(std::string_view line) {
  try {
    if (fault_.empty()) {
      read_until(line, line.size());
      const size_t end = line.find_last_not_of(" \t") + 1;
      require(end > 0 && !at_.in_string && (line[end - 1] == '}' || line[end - 1] == ']'));
      return walk(line.substr(0, end));
    }
  } catch (const Error& error) {
    fault_ = error.what();
  }
  // Python's SDK ends a line at a carriage return, and would run a request hidden inside another.
  if (line.contains('\r')) {
    fault_ = "it has a carriage return inside it";
  } else if (!simdjson::validate_utf8(line)) {
    fault_ = "it is not valid UTF-8";
  }
}

void SyntaxCheck::restart() {
  at_ = {};
  outline_.clear();
  fault_.clear();
}

}  // namespace papc::mcp
