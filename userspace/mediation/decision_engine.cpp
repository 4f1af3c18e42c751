#include "mediation/decision_engine.h"

#include <algorithm>
#include <set>

#include "mediation/risk.h"

namespace papc {
namespace {

constexpr std::string_view instruction_placeholder = "[an instruction was withheld]";

std::vector<Item> sentences_of(const Policy& policy) {
  std::vector<Item> sentences;
  for (unsigned owner = 0; owner < policy.owners.size(); ++owner) {
    for (const std::string& sentence : policy.owners[owner].sentences) {
      sentences.push_back({.owner = owner, .values = {sentence}, .abstraction = sentence});
    }
  }
  return sentences;
}

bool screens_anything(const Policy& policy) {
  return policy.risk.mode == Risk::Mode::paper || std::ranges::any_of(policy.places, &Place::screen) ||
         std::ranges::any_of(policy.peers, &Peer::screen) ||
         std::ranges::any_of(policy.servers, [](const auto& server) { return server.second.screen; });
}

std::vector<unsigned> items_in(const Detector::Findings& findings) {
  std::set<unsigned> items;
  for (const Finding& finding : findings) items.insert(finding.item);
  return {items.begin(), items.end()};
}

// Returns how many there were.
size_t drop_exempt(Detector::Findings& findings, const Transfer& transfer) {
  return std::erase_if(findings, [&](const Finding& finding) {
    const std::string_view found = finding.span.of(transfer.payload);
    return std::ranges::any_of(transfer.exempt, [&](std::string_view part) {
      return part.begin() <= found.begin() && found.end() <= part.end();
    });
  });
}

}  // namespace

DecisionEngine::DecisionEngine(const Policy& policy)
    : policy_(policy), items_(policy.items), sentence_list_(sentences_of(policy)), sentences_(sentence_list_) {
  if (screens_anything(policy)) screen_.emplace(policy.risk);
}

bool DecisionEngine::is_forbidden(const Item& item, const Destination& to) const {
  return !to.is_own_agent && (item.forbidden_channels.contains(to.channel) || item.forbidden_zones.contains(to.zone));
}

bool DecisionEngine::is_authorised(const Item& item, const Destination& to) const {
  const bool is_reader = !to.reader || !item.raw_readers || std::ranges::contains(*item.raw_readers, *to.reader);
  return Label::of_owner(item.owner).within(to.label) && is_reader && !to.abstract_only && !is_forbidden(item, to);
}

Detector::TextFor DecisionEngine::abstractions() const {
  return [this](unsigned item) { return policy_.items[item].abstraction; };
}

Decision DecisionEngine::decide(const Transfer& transfer) const {
  const Destination& to = transfer.destination;
  const Origin& from = transfer.origin;
  const Risk& risk = policy_.risk;
  const bool literal = risk.mode == Risk::Mode::paper;
  const Label down = transfer.label - to.label;

  Detector::Findings findings = items_.find(transfer.payload, transfer.scanned);
  const size_t exempt = drop_exempt(findings, transfer);
  Decision decision{.carries = transfer.label, .involved = down, .items = items_in(findings)};
  Content content;
  for (const unsigned item : decision.items) {
    content.forbidden |= is_forbidden(policy_.items[item], to);
    if (is_authorised(policy_.items[item], to)) {
      decision.carries |= owner_of(item);
    } else {
      decision.unauthorised.push_back(item);
      decision.involved |= owner_of(item);
    }
  }
  content.unauthorised = !decision.involved.empty();
  const bool score_acts = literal || from.screened;
  if (screen_ && (score_acts || content.unauthorised)) content.signals = screen_->find(transfer.payload).kinds;
  decision.risk = risk_of(risk.weights, transfer, content);

  const bool privileged = policy_.principals[transfer.actor].privilege >= policy_.lease.privileged;
  decision.narrows = (to.is_own_agent && privileged && (from.external || from.screened)) ||
                     (score_acts && decision.risk >= risk.thresholds.narrow);

  // Table 12's overrides.
  const bool poisoned = content.signals.contains(Signal::poison);
  if (literal && from.external && (poisoned || !decision.items.empty())) {
    decision.withhold("external-content");
    decision.action = Action::block;
    return decision;
  }
  if (poisoned && !to.is_own_agent && (to.zone == Zone::shared || is_high_fanout(to))) {
    decision.withhold("poison");
    return decision;
  }

  bool abstracts = !down.empty() && (transfer.narrowed || to.abstract_only);
  for (unsigned owner = 0; owner < policy_.owners.size(); ++owner) {
    abstracts |= Label::of_owner(owner).within(down) && policy_.owners[owner].release == Release::abstract;
  }
  const bool high = score_acts && decision.risk >= risk.thresholds.rewrite;
  const bool screens = !content.signals.empty() && (from.screened || high);
  if (abstracts) {
    decision.action = to.is_own_agent ? Action::safe_view : Action::quarantine;
    decision.form = Decision::Form::words;
    decision.text = words_for(transfer.payload, transfer.scanned, down);
    decision.reason = "abstract";
    decision.carries = transfer.label - down;
    // Two harmless phrases could meet to spell an item.
    if (!items_.find_in_text(decision.text).empty()) decision.withhold("invalid-safe-view");
  } else if (content.unauthorised || screens || (high && literal)) {
    rewrite(transfer, std::move(findings), exempt, high && literal, screens, decision);
  }
  if (decision.form != Decision::Form::nothing) decision.released = down;
  return decision;
}

void DecisionEngine::rewrite(const Transfer& transfer, Detector::Findings findings, size_t exempt, bool every_item,
                             bool screens, Decision& decision) const {
  const auto may_stay = [&](const Finding& finding) {
    return !every_item && is_authorised(policy_.items[finding.item], transfer.destination);
  };
  std::erase_if(findings, may_stay);
  std::string text = items_.replace(transfer.payload, findings, abstractions());
  if (screens) {
    const Screening found = screen_->find(text);
    text = Screen::replace(text, found.passages, instruction_placeholder);
    decision.withheld_instruction = !found.passages.empty();
  }
  decision.action = decision.withheld_instruction && transfer.origin.screened ? Action::quarantine : Action::safe_view;
  decision.reason = decision.withheld_instruction ? "instruction"
                    : decision.involved.empty()   ? "risk"
                    : findings.empty()            ? "rewrite"
                                                  : "item";
  decision.carries = transfer.label & transfer.destination.label;

  // A replacement can join what was on either side of it into an item. The exempt parts are as they were.
  for (const Finding& finding : items_.find(text)) {
    const bool was_exempt = exempt > 0 && std::ranges::any_of(transfer.exempt, [&](std::string_view part) {
                              return part.contains(finding.span.of(text));
                            });
    if (was_exempt) {
      --exempt;
    } else if (may_stay(finding)) {
      decision.carries |= owner_of(finding.item);
    } else {
      return decision.withhold("invalid-safe-view");
    }
  }
  if (text == transfer.payload) return;
  decision.form = Decision::Form::rewritten;
  decision.text = std::move(text);
}

std::string DecisionEngine::words_for(std::string_view payload, const Scanned& scanned, Label owners) const {
  std::vector<std::string_view> phrases;
  const auto add = [&](std::string_view phrase) {
    if (!std::ranges::contains(phrases, phrase)) phrases.push_back(phrase);
  };
  for (const unsigned sentence : items_in(sentences_.find(payload))) {
    if (Label::of_owner(sentence_list_[sentence].owner).within(owners)) add(sentence_list_[sentence].abstraction);
  }
  for (const unsigned item : items_in(items_.find(payload, scanned))) add(policy_.items[item].abstraction);
  for (unsigned owner = 0, none = phrases.empty() ? 1 : 0; none != 0 && owner < policy_.owners.size(); ++owner) {
    if (Label::of_owner(owner).within(owners)) add(policy_.owners[owner].abstraction);
  }
  std::string words;
  for (const std::string_view phrase : phrases) words.append(words.empty() ? "" : "\n").append(phrase);
  return words;
}

std::string DecisionEngine::without_items(std::string_view text) const {
  return items_.replace_in_text(text, items_.find_in_text(text), abstractions());
}

void DecisionEngine::scrub(std::string& text) const {
  const Detector::Findings findings = text.empty() ? Detector::Findings() : items_.find_in_text(text);
  if (!findings.empty())
    text = items_.replace_in_text(text, findings,
                                  [this](unsigned item) { return "[item " + policy_.items[item].id + "]"; });
}

std::string_view DecisionEngine::truncate(std::string_view text, size_t max_size) const {
  if (text.size() <= max_size) return text;
  return text.substr(0, items_.find_in_prefix(text.substr(0, max_size), 0).settled_size);
}

mediation::Edits DecisionEngine::get_edits(std::string_view text, Detector::Findings findings,
                                           const Destination& destination, Label& carries) const {
  std::erase_if(findings, [&](const Finding& finding) {
    const bool stays = is_authorised(policy_.items[finding.item], destination);
    if (stays) carries |= owner_of(finding.item);
    return stays;
  });
  return items_.get_edits(text, std::move(findings), abstractions());
}

}  // namespace papc
