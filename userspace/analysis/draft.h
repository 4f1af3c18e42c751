// Proposes the places and peers that observed events needed. No proposal declassifies labelled data: such events are
// only listed in a comment.
#pragma once

#include <map>
#include <set>

#include "labeling/path_table.h"
#include "policy/source.h"

namespace papc {

// An event that enforcement refused or would have, as the audit shows it.
struct ObservedEvent {
  std::string kind;
  std::string operation;
  std::string object;  // or the message's target or recipient
  std::string reason;
  std::string principal;
  std::string server;
  std::vector<std::string> label;
  std::vector<std::string> object_label;
  uint64_t count = 1;
  std::string home;  // of its user
};

class Draft {
 public:
  explicit Draft(const std::string& file);

  void add(const ObservedEvent& event);
  // The policy's own text, with the proposals in it. It has been checked.
  std::string text() const;

 private:
  struct Usage {
    uint64_t count = 0;
    std::set<std::string> servers;

    void add(const Usage& other);
    std::string text() const;
  };
  using Proposals = std::map<std::string, Usage>;

  bool propose_place(const ObservedEvent& event, const Usage& usage);
  bool propose_peer(const ObservedEvent& event, const Usage& usage);
  bool is_unlisted(const std::string& path) const;
  bool may_propose(const std::string& path) const;
  Proposals merge_place_proposals() const;

  std::string file_;
  policy::Setting setting_;
  policy::Source source_;
  Policy policy_;
  MountTable host_;
  PathTable listed_;
  std::set<std::string> homes_;
  Proposals places_;  // by path
  Proposals peers_;   // by entry
  Proposals remarks_;
};

}  // namespace papc
