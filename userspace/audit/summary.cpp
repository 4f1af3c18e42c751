#include "audit/summary.h"

#include <algorithm>
#include <utility>

#include "audit/meaning.h"

namespace papc {
namespace {

constexpr uint32_t bits_a_term = 5;

// FNV-1a, which gives each prefix of a path its hash on the way.
class Hash {
 public:
  explicit Hash(Field field) { add(static_cast<char>(field)); }
  void add(char byte) { state_ = (state_ ^ static_cast<uint8_t>(byte)) * 0x100000001b3; }
  Term term() const { return Term{state_}; }

 private:
  uint64_t state_ = 0xcbf29ce484222325;
};

template <typename Visitor>
bool each_bit(Term term, Visitor visitor) {
  auto mixed = std::to_underlying(term);
  mixed = (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15;
  for (uint32_t i = 0; i < bits_a_term; ++i) {
    mixed = (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9;
    const uint64_t bit = (mixed >> 32) * (Summary::size * 8) >> 32;
    if (!visitor(bit / 8, 1 << bit % 8)) return false;
  }
  return true;
}

void add_object(std::string_view object, std::vector<Term>& terms) {
  if (object.empty()) return;
  const bool is_path = object.front() == '/';
  const size_t port = is_path ? std::string_view::npos : object.rfind(':');
  Hash hash(Field::object);
  for (size_t i = 0; i < object.size(); ++i) {
    if (i == port || (is_path && object[i] == '/')) terms.push_back(hash.term());
    hash.add(object[i]);
  }
  terms.push_back(hash.term());
}

void add_owners(Field field, std::string_view label, std::vector<Term>& terms) {
  while (!label.empty()) {
    const std::string_view owner = label.substr(0, label.find(','));
    terms.push_back(term(field, owner));
    label.remove_prefix(std::min(owner.size() + 1, label.size()));
  }
}

}  // namespace

Term term(Field field, std::string_view text) {
  Hash hash(field);
  for (const char byte : text) hash.add(byte);
  return hash.term();
}

Term term(Field field, uint64_t number) {
  Hash hash(field);
  for (; number != 0; number >>= 8) hash.add(static_cast<char>(number));
  return hash.term();
}

Term when_refused(Term plain) { return Term{~std::to_underlying(plain)}; }

void terms_of(const Record& record, std::vector<Term>& terms) {
  terms = {term(Field::any),
           term(Field::user, record.uid),
           term(Field::kind, static_cast<uint64_t>(record.kind)),
           term(Field::principal, record.principal),
           term(Field::conversation, record.conversation),
           term(Field::server, record.server)};
  const bool spreads = spreads_data(record);
  for (const std::string* label : {&record.label, &record.object_label}) {
    add_owners(Field::owner, *label, terms);
    if (spreads) add_owners(Field::spread, *label, terms);
  }
  add_owners(Field::owner, record.source_label, terms);
  add_owners(Field::owner, record.item_owners, terms);
  add_object(record.source, terms);
  if (names_object(record)) add_object(record.object, terms);
  add_object(record.target, terms);
  if (record.kind == RecordKind::launch || is_server_raise(record))
    terms.push_back(term(Field::server_label, record.compartment));
  if (record.kind == RecordKind::end || is_conversation_raise(record) ||
      (is_server_raise(record) && !record.object.empty()))
    terms.push_back(term(Field::label_history, record.conversation));
  if (!record.is_objected_to()) return;
  for (size_t i = 0, plain = terms.size(); i < plain; ++i) terms.push_back(when_refused(terms[i]));
}

void Summary::add(int64_t time, const std::vector<Term>& terms) {
  earliest = std::min(earliest, time);
  latest = std::max(latest, time);
  for (const Term term : terms) {
    each_bit(term, [bytes = bits.data()](size_t byte, int mask) {
      bytes[byte] = static_cast<char>(bytes[byte] | mask);
      return true;
    });
  }
}

bool may_hold(std::string_view bits, const std::vector<Term>& terms) {
  return bits.size() != Summary::size || std::ranges::all_of(terms, [&](Term term) {
           return each_bit(term, [&](size_t byte, int mask) { return (bits[byte] & mask) != 0; });
         });
}

}  // namespace papc
