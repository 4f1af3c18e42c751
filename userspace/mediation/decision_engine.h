// Steps 2 to 6 of the paper's Table 11: detect, authorise, score, choose an action, and build and check the safe view.
#pragma once

#include <optional>

#include "mediation/detector.h"
#include "mediation/event.h"
#include "mediation/screen.h"

namespace papc {

class DecisionEngine {
 public:
  explicit DecisionEngine(const Policy& policy);

  // What goes on holds no item that its destination may not have, and carries no label above the destination's.
  Decision decide(const Transfer& transfer) const;

  // Any bytes, with each item replaced by its abstraction.
  std::string without_items(std::string_view text) const;
  // Any bytes, with each item replaced by its id, for the audit.
  void scrub(std::string& text) const;
  // The replacements for those of `findings` that may not go to `destination`. `carries` gains the owners of the
  // others.
  mediation::Edits get_edits(std::string_view text, Detector::Findings findings, const Destination& destination,
                             Label& carries) const;
  // At most `max_size` bytes of `text`, cut so that they do not end inside an item.
  std::string_view truncate(std::string_view text, size_t max_size) const;
  // The policy's own words for a payload of these owners, in the policy's order and not the payload's.
  std::string words_for(std::string_view payload, Label owners) const { return words_for(payload, {}, owners); }
  const Detector& detector() const { return items_; }
  const std::optional<Screen>& screen() const { return screen_; }

 private:
  bool is_forbidden(const Item& item, const Destination& destination) const;
  bool is_authorised(const Item& item, const Destination& destination) const;
  Label owner_of(unsigned item) const { return Label::of_owner(policy_.items[item].owner); }
  std::string words_for(std::string_view payload, const Scanned& scanned, Label owners) const;
  Detector::TextFor abstractions() const;
  void rewrite(const Transfer& transfer, Detector::Findings findings, size_t exempt, bool every_item, bool screens,
               Decision& decision) const;

  const Policy& policy_;
  Detector items_;
  std::vector<Item> sentence_list_;
  Detector sentences_;
  std::optional<Screen> screen_;  // none if nothing would be screened
};

}  // namespace papc
