// Runs a matcher over every layer of a message: the text itself, its further levels of escapes, and its base64 blobs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matching/matcher.h"
#include "mediation/finding.h"

namespace papc::mediation {

class Scanner {
 public:
  explicit Scanner(match::Terms terms);

  // In order of position, with the terms' ids for items. Findings that share one and overlap are joined.
  std::vector<Finding> find(std::string_view source, match::Syntax syntax) const;
  // `source` is plain text that may continue. Its first `settled_size` bytes are context from an earlier call.
  PrefixScan find_in_prefix(std::string_view source, size_t settled_size) const;
  size_t longest() const { return matcher_.longest(); }

 private:
  friend class Scan;
  match::Matcher matcher_;
};

// One source's scan. The scanner must outlive it.
class Scan {
 public:
  Scan(const Scanner& scanner, match::Syntax syntax) : Scan(scanner.matcher_, syntax, {0, 0}) {}

  // For a source that is still arriving. Each call has all of it so far, which may have moved.
  void advance(std::string_view source);
  // Gives what Scanner::find() would.
  std::vector<Finding> finish(std::string_view source);
  // Starts on another source, and keeps the memory.
  void restart();

 private:
  friend class Scanner;
  struct Depth {
    int escapes;
    int blobs;
  };
  struct Progress {
    match::Matcher::Search search;
    std::vector<Finding> findings;  // in the folded text
    size_t escapes_scanned = 0;
    size_t escapes_sought = 0;
    size_t escapes_resume_at = 0;  // a size of the text
  };

  Scan(const match::Matcher& matcher, match::Syntax syntax, Depth depth)
      : matcher_(matcher), depth_(depth), folded_(syntax) {}
  std::vector<Finding> scan_layers(std::string_view source);
  void mark_unfinished(std::string_view settled_source, match::Syntax syntax);
  std::string_view get_decidable_text() const;
  void scan_blob(const match::Match& marker);
  void scan_escapes(bool is_whole);

  const match::Matcher& matcher_;
  Depth depth_;
  match::Folded folded_;
  Progress progress_;
  std::optional<size_t> partial_from_;  // if the source may continue: the index in the folded text to look from
};

// The text of a blob, given as it is written at a finding's span.
std::optional<std::string> decode_blob(std::string_view written);

}  // namespace papc::mediation
