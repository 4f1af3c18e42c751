// Finds values and patterns in folded text. The policy's own checks and the mediator share it, so that they agree.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "matching/anchors.h"
#include "matching/database.h"
#include "matching/folded.h"
#include "matching/numbers.h"
#include "matching/partial_pattern.h"
#include "matching/partial_values.h"
#include "matching/spellings.h"

namespace papc::match {

struct Terms {
  struct Text {
    std::string_view text;
    unsigned id = 0;
  };
  std::vector<Text> values;   // matched as people write them
  std::vector<Text> markers;  // already folded, and matched wherever they are
  std::vector<Pattern> patterns;
  bool in_pieces = false;      // compile the patterns again, for texts that are still arriving
  bool finds_partial = false;  // prepare for find_partial_start()
};

class Matcher {
 public:
  // How far a text that is still arriving has been searched.
  class Search {
    friend class Matcher;
    size_t done_ = 0;
    std::vector<Match> found_;
    std::vector<size_t> number_starts_;
    std::optional<Database::Watch> patterns_;
  };

  explicit Matcher(const Terms& terms);

  // In order of position, with spans in the folded text. Matches that share an id and overlap are joined.
  std::vector<Match> find(const Folded& folded) const { return finish({}, folded); }
  // The same in steps, of which only the last needs `folded` to be finished.
  void advance(Search& search, const Folded& folded) const;
  std::vector<Match> finish(Search search, const Folded& folded) const;
  // The first index at or after `from` where more of the folded `text` could change a match, or text.size().
  size_t find_partial_start(std::string_view text, size_t from) const;
  // In folded bytes.
  size_t longest() const { return longest_; }

 private:
  void search_until(Search& search, std::string_view text, size_t end) const;

  NumberSet numbers_;
  std::vector<Spelling> long_spellings_;
  Anchors anchors_;
  std::vector<Spelling> short_spellings_;  // sorted by their texts, which are the literals
  std::vector<unsigned> first_;            // each literal's first spelling, and then their count
  std::optional<Database> literals_;
  Database patterns_;
  size_t longest_;
  PartialValues partial_values_;
  std::vector<PartialPattern> partial_patterns_;
};

}  // namespace papc::match
