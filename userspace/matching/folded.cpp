#include "matching/folded.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/chunk.h"
#include "matching/characters.h"

namespace papc::match {
namespace {

using chunk::Lanes;

constexpr size_t checkpoint_interval = 1024;
constexpr size_t most_growth = 8;  // of a character, when it is folded
// How far past its stop folding may read: a chunk, and then an escaped pair of surrogates.
constexpr size_t look_ahead = chunk::size + 16;

// Whole chunks and forms are stored.
size_t room_for(size_t source_size) { return (source_size + look_ahead) * most_growth + Folded::padding; }

// The first bytes of the characters that may not be their own forms. All, if the `foreign` bytes are not in whole
// characters. None of those is among a chunk's last three.
template <typename Set>
Lanes changing(Set set, const char* input, Lanes foreign) {
  const Lanes leads = foreign & ~set.below(input, -0x40);
  const Lanes of_three = leads & ~set.below(input, -0x20);
  const Lanes of_four = leads & ~set.below(input, -0x10);
  if ((leads << 1 | of_three << 2 | of_four << 3) != (foreign & ~leads)) return chunk::all;
  const auto find_own = [&](Lanes candidates, auto is_own) {
    Lanes own = 0;
    for (; candidates != 0; candidates &= candidates - 1) {
      const int lead = std::countr_zero(candidates);
      own |= is_own(input + lead) << lead;
    }
    return own;
  };
  Lanes own = find_own(leads & ~of_three, [](const char* spelling) { return Forms::is_pair_known_as_own(spelling); });
  if (of_three != 0) {
    // U+4000 to U+9FFF, mostly ideographs, are all their own forms. U+B000 to U+CFFF, Hangul syllables, are all not.
    const Lanes ideographs = leads & chunk::between(set, input, -0x1c, -0x17);
    const Lanes syllables = chunk::between(set, input, -0x15, -0x14);
    own |= ideographs | find_own(of_three & ~(of_four | ideographs | syllables),
                                 [](const char* spelling) { return Forms::is_known_as_own(spelling); });
  }
  return leads & ~own;
}

}  // namespace

// Chunks that have been classified, and not yet stored.
struct Folded::Pieces {
  static constexpr size_t max_count = 32;

  struct Piece {
    const char* input;
    Lanes kept;
    Lanes gaps;
    Lanes breaks;
    size_t replacement_count;
  };
  // A character that differs from its form. Its bytes are not among the kept ones.
  struct Replacement {
    const Form* form;
    size_t rank;  // how many kept bytes of its piece precede it
  };

  std::array<Piece, max_count> pieces;
  std::array<Replacement, max_count * chunk::size / 2> replacements;
  size_t count = 0;
  size_t replacement_count = 0;

  template <typename Set>
  void store(Set set, char* output) {
    const Replacement* replacement = replacements.data();
    for (const Piece& piece : std::span(pieces.data(), count)) {
      if (piece.replacement_count == 0) {
        output += set.pack(piece.input, piece.kept, output, {piece.gaps, ' '}, {piece.breaks, '\n'});
        continue;
      }
      std::array<char, 2 * chunk::size> packed;
      const size_t size = set.pack(piece.input, piece.kept, packed.data(), {piece.gaps, ' '}, {piece.breaks, '\n'});
      size_t copied = 0;
      const auto copy_until = [&](size_t rank) {
        std::memcpy(output, packed.data() + copied, chunk::size);
        output += rank - std::exchange(copied, rank);
      };
      for (const Replacement* end = replacement + piece.replacement_count; replacement != end; ++replacement) {
        copy_until(replacement->rank);
        std::memcpy(output, replacement->form, sizeof(Form));
        output += replacement->form->size;
      }
      copy_until(size);
    }
    count = replacement_count = 0;
  }
};

// Folds one character. `output` has room for a whole Form.
[[gnu::always_inline]] inline void Folded::step(Cursor& cursor, char* output) const {
  const std::string_view rest(source_.data() + cursor.read, source_.size() - cursor.read);
  const auto byte = static_cast<signed char>(rest.front());
  const bool parts_tokens = syntax_ == Syntax::json
                                ? byte == '"' || (!cursor.in_string && (byte <= ' ' || byte == ',' || byte == '[' ||
                                                                        byte == ']' || byte == '{' || byte == '}'))
                                : syntax_ == Syntax::escaped && byte == '\n';
  if (parts_tokens) {
    cursor.in_string ^= byte == '"';
    ++cursor.read;
    cursor.written += cursor.after_break ? 0 : 1;
    cursor.after_gap = cursor.after_break = true;
    *output = '\n';
    return;
  }
  const Character character = byte == '\\' && syntax_ != Syntax::plain ? read_escape(rest) : read_utf8(rest);
  const Form& form = Forms::of(character.code);
  cursor.read += character.size;
  if (form.size == 0 || (form.bytes[0] == ' ' && form.size == 1 && cursor.after_gap)) return;
  std::memcpy(output, &form, sizeof form);
  cursor.written += form.size;
  cursor.after_gap = form.bytes[form.size - 1] == ' ';
  cursor.after_break = false;
}

[[gnu::noinline]] void Folded::step_until(Cursor& cursor, size_t stop) {
  while (cursor.read < stop) step(cursor, buffer_.data() + cursor.written);
}

// Does what step() would to up to `most` bytes, and returns how many of those that follow it leaves to step(). Line
// breaks, indentation and tokens come too irregularly to branch on, so the chunk is classified whole and then packed.
template <Syntax syntax, typename Set>
size_t Folded::fold_chunk(Set set, const char* input, size_t most, Cursor& cursor, Pieces& pieces) const {
  const Lanes escapes = syntax == Syntax::plain ? 0 : chunk::escape_starts(set.equal(input, '\\'));
  const Lanes gap_escapes = escapes & chunk::any_of(set, input + 1, 'n', 't', 'r');
  const Lanes self_escapes = escapes & chunk::any_of(set, input + 1, '"', '/', '\\');
  const Lanes quotes = syntax == Syntax::json ? set.equal(input, '"') & ~(escapes << 1) : 0;
  const Lanes unprintable = set.below(input, ' ' + 1) | set.equal(input, 0x7f);
  Lanes gaps = set.equal(input, ' ') | gap_escapes | gap_escapes << 1;
  Lanes breaks = 0;
  Lanes in_string = chunk::all;
  if (syntax != Syntax::json) {
    gaps |= chunk::between(set, input, '\t', '\r');
    if (syntax == Syntax::escaped) breaks = set.equal(input, '\n');
  } else if (quotes != 0 || !cursor.in_string) {
    in_string = chunk::within_quotes(quotes, cursor.in_string);
    breaks = quotes | (~in_string & (set.below(input, ' ' + 1) | chunk::any_of(set, input, ',', '[', ']', '{', '}')));
  }
  gaps &= ~breaks;
  // Adding one to a run of gaps carries a break's effect to the byte after the run.
  const Lanes next_to_break = breaks << 1 | Lanes{cursor.after_break};
  const Lanes after_break = next_to_break | ((gaps + (next_to_break & gaps)) ^ gaps);
  const Lanes dropped =
      self_escapes | (breaks & after_break) | (gaps & ((gaps | breaks) << 1 | Lanes{cursor.after_gap}));
  // `replaced` has the bytes of the last `replacement_count` replacements.
  const auto take = [&](size_t end, Lanes replaced = 0, size_t replacement_count = 0) {
    const auto at_end = [&](Lanes lanes) { return (lanes >> (end - 1) & 1) != 0; };
    const Lanes kept = ~(dropped | replaced) & chunk::first_lanes(end);
    pieces.pieces.data()[pieces.count++] = {input, kept, gaps, breaks, replacement_count};
    pieces.replacement_count += replacement_count;
    cursor = {cursor.read + end, cursor.written + std::popcount(kept), at_end(gaps | breaks),
              at_end(breaks | (gaps & after_break)), at_end(in_string)};
  };

  const Lanes unusual = (unprintable & ~gaps & ~breaks) | (escapes & ~gap_escapes & ~self_escapes);
  // This is a branch so that the next chunk's place does not wait for this one's bytes.
  if (unusual == 0 && escapes >> (chunk::size - 1) == 0 && most >= chunk::size) [[likely]] {
    take(chunk::size);
    return 0;
  }
  const Lanes foreign = unusual & set.below(input, 0);
  const size_t usable = std::min<size_t>({most, chunk::size - 3, size_t(std::countr_zero(unusual & ~foreign))});
  // It ends within neither an escape nor a character.
  const size_t size = std::bit_width(chunk::first_lanes(usable) & ~escapes & ~set.below(input + 1, -0x40));
  if (size == 0) return 1;
  Lanes changes = changing(set, input, foreign & chunk::first_lanes(size));
  if (changes == chunk::all) return size;
  // Adding one to a run of continuation bytes clears it.
  const Lanes continuations = set.below(input, -0x40);
  const Lanes replaced = changes | (continuations & ~(continuations + (changes << 1)));
  Pieces::Replacement* const replacements = pieces.replacements.data() + pieces.replacement_count;
  size_t count = 0;
  size_t end = size;
  for (; changes != 0; changes &= changes - 1) {
    const size_t lead = std::countr_zero(changes);
    const Character character = read_utf8({input + lead, 4});
    const Form& form = Forms::of(character.code);
    // What is invisible or white space bears on its neighbours.
    if (character.size == 1 || form.size == 0 || form.bytes.data()[form.size - 1] == ' ') [[unlikely]] {
      end = lead;
      break;
    }
    replacements[count++] = {&form, size_t(std::popcount(~(dropped | replaced) & (changes - 1) & ~changes))};
    cursor.written += form.size;
  }
  if (end > 0) take(end, replaced, count);
  return size - end;
}

// Many chunks are classified before any is stored. Where speculative store bypass is disabled, as it is on many hosts,
// each load would otherwise wait to learn where the last store goes.
template <Syntax syntax, typename Set>
void Folded::fold_stretch(Set set, size_t stop) {
  // These are locals, which stores to the output cannot alias.
  const std::string_view source = source_;
  Cursor at = cursor_;
  std::array<char, chunk::size + 4> last;
  Pieces pieces;
  while (at.read < stop) {
    char* output = buffer_.data() + at.written;
    size_t steps = 0;
    for (bool more = true; more;) {
      const char* input = source.data() + at.read;
      const size_t left = source.size() - at.read;
      if (left < last.size()) [[unlikely]] {
        last = {};
        input = static_cast<char*>(std::memcpy(last.data(), input, left));
      }
      // Some programs write every character beyond ASCII as an escape, and a chunk would stop at each.
      steps = std::memcmp(input, "\\u", 2) == 0 ? 1 : fold_chunk<syntax>(set, input, left, at, pieces);
      more = steps == 0 && at.read < stop && left >= last.size() && pieces.count < Pieces::max_count;
    }
    pieces.store(set, output);
    cursor_ = at;
    step_until(cursor_, at.read + steps);
    at = cursor_;
  }
}

void Folded::fold_until(size_t stop) {
  while (cursor_.read < stop) {
    if (cursor_.read > 0) checkpoints_.push_back(cursor_);
    const size_t end = std::min(stop, cursor_.read + checkpoint_interval);
    if (const size_t needed = cursor_.written + room_for(end - cursor_.read); needed > buffer_.size())
      buffer_.resize(std::max(needed + source_.size() - end, 2 * buffer_.size()));
    chunk::with_widest([&](auto set) {
      if (syntax_ == Syntax::json) return fold_stretch<Syntax::json>(set, end);
      syntax_ == Syntax::plain ? fold_stretch<Syntax::plain>(set, end) : fold_stretch<Syntax::escaped>(set, end);
    });
  }
}

void Folded::advance(std::string_view source) {
  source_ = source;
  fold_until(source.size() - std::min(source.size(), look_ahead));
}

void Folded::finish(std::string_view source) {
  source_ = source;
  fold_until(source.size());
  if (buffer_.size() < cursor_.written + padding) buffer_.resize(cursor_.written + padding);
  std::memset(buffer_.data() + cursor_.written, 0, padding);
}

void Folded::restart() {
  cursor_ = recent_ = {};
  checkpoints_.clear();
}

Span Folded::source_of_byte(size_t index) const {
  const auto after = std::ranges::upper_bound(checkpoints_, index, {}, &Cursor::written);
  const Cursor checkpoint = after == checkpoints_.begin() ? Cursor() : *std::prev(after);
  if (recent_.written > index || recent_.read < checkpoint.read) recent_ = checkpoint;
  std::array<char, sizeof(Form)> unwanted;
  for (Cursor next = recent_;; recent_ = next) {
    step(next, unwanted.data());
    if (next.written > index) return {recent_.read, next.read};
  }
}

Span Folded::source_of(Span span) const {
  const size_t begin = source_of_byte(span.begin).begin;
  const Cursor at_begin = recent_;  // the next span may overlap this one
  const size_t end = source_of_byte(span.end - 1).end;
  recent_ = at_begin;
  return {begin, end};
}

bool Folded::is_wide_gap(size_t index) const {
  const Span space = source_of_byte(index);
  const std::string_view written = space.of(source_);
  const char32_t code = (written.front() == '\\' ? read_escape(written) : read_utf8(written)).code;
  return code < ' ' || (index + 1 < cursor_.written && source_of_byte(index + 1).begin != space.end);
}

std::string fold(std::string_view text) {
  std::string folded(Folded(text, Syntax::plain).text());
  if (folded.ends_with(' ')) folded.pop_back();
  return folded;
}

}  // namespace papc::match
