// Finds the policy's items in a message, however they are spelt, and replaces them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "mediation/edit.h"
#include "mediation/finding.h"
#include "policy/policy.h"

namespace papc {
namespace mediation {
class Scan;
class Scanner;
}  // namespace mediation

// Threads may share it, and copies are cheap. It keeps no reference to the items.
class Detector {
 public:
  using Findings = std::vector<Finding>;
  // The plain text that stands in for the item with this index.
  using TextFor = std::function<std::string(unsigned item)>;

  explicit Detector(const std::vector<Item>& items);

  // `json` has been validated. Findings are in order of position; those of different items may overlap.
  Findings find(std::string_view json, const Scanned& earlier = {}) const;
  // `findings` are any of those that find() gave for `json`. The result is valid JSON, as is any JSON in its strings.
  // Where findings overlap, the text of the one that starts first, or else the longest, replaces them all.
  std::string replace(std::string_view json, const Findings& findings, const TextFor& text_for) const;

  // The same for any bytes.
  Findings find_in_text(std::string_view text) const;
  std::string replace_in_text(std::string_view text, const Findings& findings, const TextFor& text_for) const;

  // For a stream. The first `settled_size` bytes of `text` are context from an earlier call.
  PrefixScan find_in_prefix(std::string_view text, size_t settled_size) const;
  // The replacements for `findings`, with no regard to JSON.
  mediation::Edits get_edits(std::string_view text, Findings findings, const TextFor& text_for) const;

  // The bytes that a match takes if each of its characters is escaped. Padding with
  // white space or invisible characters, a blob, or a pattern with no bound can make one longer still.
  size_t longest_match() const;

 private:
  friend class EarlyScan;
  std::shared_ptr<const mediation::Scanner> scanner_;  // null if there are no items
};

// Scans one large message after another, each while it is still arriving.
class EarlyScan {
 public:
  EarlyScan();
  ~EarlyScan();

  // Each call has all of the message so far, which may have moved, and need not be valid.
  void advance(const Detector& detector, std::string_view start);
  // `json` has been validated.
  Scanned finish(std::string_view json);
  // Starts on another message, and keeps the memory.
  void restart();
  // Likewise, but gives the memory back.
  void shrink();

 private:
  std::shared_ptr<const mediation::Scanner> scanner_;
  std::unique_ptr<mediation::Scan> scan_;
};

}  // namespace papc
