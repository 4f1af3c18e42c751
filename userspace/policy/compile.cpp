// A new key is one row in its object's table here, and one property in policies/policy.schema.json.
#include "policy/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <set>
#include <tuple>
#include <unordered_set>

#include "base/child_process.h"
#include "base/text.h"
#include "matching/matcher.h"
#include "policy/address.h"
#include "policy/host.h"
#include "policy/item_terms.h"
#include "policy/limits.h"
#include "policy/path.h"
#include "policy/profile.h"
#include "policy/resources.h"
#include "policy/risk.h"
#include "policy/value.h"
#include "policy/value_file.h"
#include "policy/vocabulary.h"

namespace papc::policy {
namespace {

using enum Need;

// The first two are in the order of their enums.
constexpr auto releases = std::to_array<std::string_view>({"abstract", "rewrite"});
constexpr auto views = std::to_array<std::string_view>({"raw", "abstract"});
constexpr auto visibilities = std::to_array<std::string_view>({"public"});
constexpr auto channels_and_zones = std::to_array<std::string_view>(
    {"memory", "workspace", "message", "tool", "final", "private", "shared", "external", "quarantine"});

constexpr int64_t max_id = UINT32_MAX - 1;  // the kernel takes -1 for "no id"

struct AccountKind {
  const char* word;
  bool (*is_missing)(const std::string&);
};
constexpr AccountKind user = {"user", user_is_missing};
constexpr AccountKind group = {"group", group_is_missing};

Zone zone(const Value& value) { return static_cast<Zone>(value.choice(zone_names)); }

void forbid(const Value& list, Item& item) {
  list.each([&](const Value& v) {
    const size_t index = v.choice(channels_and_zones);
    if (index < channel_names.size()) {
      item.forbidden_channels.insert(static_cast<Channel>(index));
    } else {
      item.forbidden_zones.insert(static_cast<Zone>(index - channel_names.size()));
    }
  });
}

const std::string& visible(const Value& value) {
  if (match::fold(value.nonblank()).empty()) throw Error("the text has no visible character", "Fill it in");
  return value.string();
}

const std::string& item_pattern(const Value& value) {
  const match::Pattern alone{.text = value.nonblank()};
  const match::Database compiled(std::span(&alone, 1));
  return value.string();
}

template <typename Named>
std::vector<std::string_view> names_of(const std::vector<Named>& declared) {
  std::vector<std::string_view> names;
  names.reserve(declared.size());
  for (const auto& each : declared) {
    if (!each.name.empty()) names.push_back(each.name);
  }
  return names;
}

// The index of the owner or principal called `name`.
template <typename Named>
unsigned resolve(const std::string& name, const std::vector<Named>& declared, const std::string& kind) {
  const auto found = std::ranges::find(declared, name, &Named::name);
  if (found != declared.end() && !name.empty()) return found - declared.begin();
  const auto names = names_of(declared);
  throw Error("unknown " + kind + " " + quote(name),
              nearest(name, names) ? suggest(name, names) : "Declare it under \"" + kind + "s\"");
}

class Compiler {
 public:
  Compiler(Policy& policy, Setting& setting, Faults& faults) : policy_(policy), setting_(setting), faults_(faults) {}

  // Owners and principals come before the keys that refer to them.
  void read(const Value& root) {
    root.read({
        {"$schema", optional, [](const Value& v) { v.string(); }},
        {"version", required, [](const Value& v) { v.integer(1, 1); }},
        {"owners", required, [&](const Value& v) { v.each_named(bind(&Compiler::add_owner), max_owners); }},
        {"principals", required, [&](const Value& v) { v.each_named(bind(&Compiler::add_principal), max_principals); }},
        {"places", required, [&](const Value& v) { v.each(bind(&Compiler::add_place), max_places); }},
        {"peers", optional, [&](const Value& v) { v.each(bind(&Compiler::add_peer), max_peers); }},
        {"items", optional, [&](const Value& v) { v.each(bind(&Compiler::add_item)); }},
        {"servers", optional, [&](const Value& v) { v.each_named(bind(&Compiler::add_server)); }},
        {"topology", optional, bind(&Compiler::read_topology)},
        {"risk", optional, [&](const Value& v) { policy_.risk = read_risk(v); }},
        {"lease", optional, [&](const Value& v) { policy_.lease = read_lease(v); }},
        {"quarantine", optional, [&](const Value& v) { policy_.quarantine = read_quarantine(v); }},
        {"limits", optional, [&](const Value& v) { policy_.limits = read_limits(v); }},
    });
    for (const auto& later : approvers_) faults_.attempt(later.list.offset(), [&] { add_approvers(later); });
    if (faults_.count() == 0 && !setting_.is_checked) check_public_words();
  }

 private:
  // An owner's approvers, which wait until the principals are known.
  struct Approvers {
    size_t owner;
    Value list;
  };
  // Text that papc may show to anyone.
  struct PublicWords {
    size_t offset;
    std::string text;
  };

  template <typename Result, typename... Arguments>
  std::function<Result(Arguments...)> bind(Result (Compiler::*method)(Arguments...)) {
    return std::bind_front(method, this);
  }

  size_t bit_for(const std::string& owner) const {
    const auto& before = setting_.owners_by_bit;
    if (const auto kept = std::ranges::find(before, owner); kept != before.end()) return kept - before.begin();
    for (size_t bit = 0; bit < max_owners; ++bit) {
      if ((bit >= before.size() || before[bit].empty()) &&
          (bit >= policy_.owners.size() || policy_.owners[bit].name.empty()))
        return bit;
    }
    throw Error(fmt::format("this file and the policy in force have more than {} owners between them", max_owners),
                "Drop owners in one reload, and add the new ones in the next");
  }

  void add_owner(const std::string& name, const Value& value) {
    const size_t bit = bit_for(name);
    policy_.owners.resize(std::max(policy_.owners.size(), bit + 1));
    Owner& owner = policy_.owners[bit] = {.name = name};
    value.read({
        {"abstraction", optional, [&](const Value& v) { owner.abstraction = public_words(v); }},
        {"release", optional, [&](const Value& v) { owner.release = static_cast<Release>(v.choice(releases)); }},
        {"sentences", optional, [&](const Value& v) { owner.sentences = v.strings(bind(&Compiler::public_words)); }},
        {"approvers", optional, [&](const Value& v) { approvers_.push_back({bit, v}); }},
    });
    if (owner.abstraction == Owner().abstraction) public_words_.push_back({value.offset(), owner.abstraction});
  }

  void add_approvers(const Approvers& approvers) {
    Owner& owner = policy_.owners[approvers.owner];
    approvers.list.each([&](const Value& v) {
      if (const auto principal = v.is_string() ? policy_.principal_index(v.string()) : std::nullopt) {
        owner.approver_principals.push_back(*principal);
      } else {
        owner.approver_users.push_back(account(v, user));
      }
    });
  }

  void add_principal(const std::string& name, const Value& value) {
    Principal& principal = policy_.principals.emplace_back(Principal{.name = name});
    const bool sound = value.read({
        {"users", optional, [&](const Value& v) { principal.users = accounts(v, user); }},
        {"groups", optional, [&](const Value& v) { principal.groups = accounts(v, group); }},
        {"clearance", optional, [&](const Value& v) { principal.clearance = label(v); }},
        {"privilege", optional, [&](const Value& v) { principal.privilege = static_cast<int>(v.integer(0, 5)); }},
        {"view", optional, [&](const Value& v) { principal.view = static_cast<Principal::View>(v.choice(views)); }},
    });
    if (sound && principal.users.empty() && principal.groups.empty()) {
      throw Error("nobody can act as the principal " + quote(name), R"(List at least one of "users" or "groups")");
    }
  }

  void add_place(const Value& value) {
    Place& place = policy_.places.emplace_back();
    const bool sound = value.read({
        {"path", required, [&](const Value& v) { place.path = place_path(v); }},
        {"label", optional, [&](const Value& v) { place.label = label(v); }},
        {"writable", optional, [&](const Value& v) { place.writable = v.boolean(); }},
        {"zone", optional, [&](const Value& v) { place.zone = zone(v); }},
        {"names", optional, [&](const Value& v) { place.public_names = public_names(v, place); }},
        {"screen", optional, [&](const Value& v) { place.screen = v.boolean(); }},
        {"audit_reads", optional, [&](const Value& v) { place.audit_reads = v.boolean(); }},
    });
    if (sound && !setting_.is_checked && !place.label.empty() && place.path.starts_with('/') &&
        path_is_missing(place.path)) {
      faults_.warn(value.offset(), Error("the labelled path " + quote(place.path) + " does not exist",
                                         "Check its spelling, or create it"));
    }
  }

  void add_peer(const Value& value) {
    Peer& peer = policy_.peers.emplace_back();
    const bool sound = value.read({
        {"address", required, [&](const Value& v) { peer = peer_at(v); }},
        {"label", optional, [&](const Value& v) { peer.label = label(v); }},
        {"accepts", optional, [&](const Value& v) { peer.accepts = label(v); }},
        {"listen", optional, [&](const Value& v) { peer.listen = v.boolean(); }},
        {"zone", optional, [&](const Value& v) { peer.zone = zone(v); }},
        {"screen", optional, [&](const Value& v) { peer.screen = v.boolean(); }},
    });
    if (sound) check_listen(peer);
  }

  void add_item(const Value& value) {
    Item& item = policy_.items.emplace_back();
    int sources = 0;
    const auto source = [&](const Value& v) {
      ++sources;
      return v;
    };
    const bool sound = value.read({
        {"id", required, [&](const Value& v) { item.id = item_id(v); }},
        {"owner", required, [&](const Value& v) { item.owner = resolve(v.string(), policy_.owners, "owner"); }},
        {"values", optional, [&](const Value& v) { item.values = source(v).strings(visible); }},
        {"values_from", optional, [&](const Value& v) { item.values = values_from(source(v)); }},
        {"pattern", optional, [&](const Value& v) { item.pattern = item_pattern(source(v)); }},
        {"abstraction", required, [&](const Value& v) { item.abstraction = public_words(v); }},
        {"raw_readers", optional, [&](const Value& v) { item.raw_readers = principals(v); }},
        {"forbidden_channels", optional, [&](const Value& v) { forbid(v, item); }},
        {"sensitivity", optional, [&](const Value& v) { item.sensitivity = v.fraction(); }},
    });
    if (!sound) return;
    if (sources != 1) {
      throw Error("the item " + quote(item.id) + R"( needs exactly one of "values", "values_from" and "pattern")",
                  sources == 0 ? "Add one" : "Split it into several items");
    }
    if (item.values.empty() && item.pattern.empty()) {
      throw Error("the item " + quote(item.id) + " has no values", "List at least one");
    }
  }

  std::vector<std::string> values_from(const Value& value) {
    const std::string path = parse_path(value.string(), parent_of(policy_.file));
    if (path.starts_with('~'))
      throw Error("a file of values cannot be under ~, which differs by caller", "Write it out");
    if (setting_.is_checked) return setting_.values.at(path);
    ValueFile file = read_value_file(path);
    if (!std::ranges::contains(policy_.value_files, path)) policy_.value_files.push_back(path);
    if (const auto& lines = file.skipped_lines; !lines.empty()) {
      const auto shown = std::span(lines).first(std::min<size_t>(lines.size(), 10));
      faults_.warn(value.offset(),
                   Error(fmt::format("{} has values too short or too common to be secrets, skipped at line {}{}",
                                     quote(path), fmt::join(shown, ", "), shown.size() < lines.size() ? ", ..." : ""),
                         R"(List any that is one under "values")"));
    }
    return setting_.values[path] = std::move(file.values);
  }

  std::string public_words(const Value& value) {
    public_words_.push_back({value.offset(), visible(value)});
    return value.string();
  }

  // A safe view is made of these words, so one that held an item would give it away.
  void check_public_words() {
    // One line for each match: the index of the text, then the index of the item.
    const auto find_matches = [&] {
      const match::Matcher matcher(terms_of(policy_.items));
      std::string lines;
      for (size_t index = 0; index < public_words_.size(); ++index) {
        const auto matches = matcher.find(match::Folded(public_words_[index].text, match::Syntax::plain));
        if (!matches.empty()) lines += fmt::format("{} {}\n", index, matches.front().id);
      }
      return lines;
    };
    // Values from files are untrusted input, so root does not compile them.
    const std::string lines =
        policy_.value_files.empty() ? find_matches() : run_unprivileged(service_account(), find_matches);
    for (const std::string_view line : split(lines, '\n')) {
      if (faults_.stopped()) return;
      const Item& item = policy_.items.at(to_number(line.substr(line.find(' ') + 1)));
      faults_.add(public_words_.at(to_number(line)).offset,
                  Error("an abstraction or sentence contains a value of the item " + quote(item.id),
                        "Reword it, since anyone may be shown it"));
    }
  }

  void add_server(const std::string& name, const Value& value) {
    Server& server = policy_.servers[name];
    value.read({
        {"profile", optional, [&](const Value& v) { server.profile = read_profile(v); }},
        {"restartable", optional, [&](const Value& v) { server.profile.restartable = v.boolean(); }},
        {"screen", optional, [&](const Value& v) { server.screen = v.boolean(); }},
        {"release_values", optional, [&](const Value& v) { server.release_values = v.strings(&Value::scalar); }},
        {"target", optional, [&](const Value& v) { set_target(v.nonblank(), server); }},
    });
  }

  // "memory.json" would pass for a host name, and be taken for an external peer. So an address must show that it is
  // one.
  void set_target(const std::string& written, Server& server) const {
    const bool is_path = written.starts_with('/') || written.starts_with('~') || written.starts_with('.');
    const bool is_listed = std::ranges::contains(policy_.peers, written, &Peer::address);
    if (!is_path && (is_listed || written.contains(':'))) {
      server.target_peer = parse_address(written, parent_of(policy_.file));
    } else {
      server.target_path = parse_path(written, parent_of(policy_.file));
    }
  }

  void read_topology(const Value& value) {
    Topology& topology = policy_.topology.emplace(policy_.principals.size());
    value.each_named([&](const std::string& sender, const Value& list) {
      auto& recipients = topology[resolve(sender, policy_.principals, "principal")];
      list.each([&](const Value& v) { recipients.insert(recipient(v)); });
    });
  }

  const std::string& recipient(const Value& value) {
    const std::string& name = value.nonblank();
    if (name == "external" || policy_.principal_index(name)) return name;
    if (const auto names = names_of(policy_.principals); nearest(name, names)) {
      faults_.warn(value.offset(),
                   Error("the recipient " + quote(name) + " is no principal, so is external", suggest(name, names)));
    }
    return name;
  }

  Label label(const Value& list) const {
    Label owners;
    list.each([&](const Value& v) { owners |= Label::of_owner(resolve(v.string(), policy_.owners, "owner")); });
    return owners;
  }

  std::vector<unsigned> principals(const Value& list) const {
    std::vector<unsigned> indexes;
    list.each([&](const Value& v) { indexes.push_back(resolve(v.string(), policy_.principals, "principal")); });
    return indexes;
  }

  std::vector<std::string> accounts(const Value& list, const AccountKind& kind) {
    return list.strings([&](const Value& v) { return account(v, kind); });
  }

  // Account names are the host's, not the policy's: a directory service allows '@' and spaces in them.
  std::string account(const Value& value, const AccountKind& kind) {
    if (value.is_number()) return std::to_string(value.integer(0, max_id));
    const std::string& name = value.nonblank();
    const std::string word = kind.word;
    if (name.find_first_not_of("0123456789") == std::string::npos) {
      int64_t id = 0;
      if (std::from_chars(name.data(), name.data() + name.size(), id).ec != std::errc() || id > max_id) {
        throw Error("the " + word + " id " + quote(name) + " is out of range", "Use 0 to " + std::to_string(max_id));
      }
      return std::to_string(id);
    }
    if (name.size() >= LOGIN_NAME_MAX || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
      throw Error(quote(name) + " cannot name a " + word, "Use its name on this host, or its numeric id");
    }
    if (!setting_.is_checked && accounts_.insert(word + ":" + name).second && kind.is_missing(name)) {
      faults_.warn(value.offset(),
                   Error("this host has no " + word + " " + quote(name), "Check its spelling, or create it"));
    }
    return name;
  }

  std::string place_path(const Value& value) {
    std::string path = parse_path(value.string(), parent_of(policy_.file));
    for (const char* tree : {"/proc", "/sys", "/dev"}) {
      if (is_within(path, tree)) {
        throw Error("the place " + quote(path) + " is within " + tree + ", which cannot hold places", "Remove it");
      }
    }
    if (!paths_.insert(path).second) throw Error("the place " + quote(path) + " is listed twice", "Merge the entries");
    return path;
  }

  static bool public_names(const Value& value, const Place& place) {
    value.choice(visibilities);
    if (place.writable) {
      throw Error("a writable place cannot have public names, since a name can carry data",
                  R"(Remove "names" or "writable")");
    }
    return true;
  }

  Peer peer_at(const Value& value) {
    Peer peer = parse_address(value.nonblank(), parent_of(policy_.file));
    if (!endpoints_.emplace(peer.name, peer.ip, peer.prefix, peer.port).second) {
      throw Error("the peer " + quote(peer.address) + " is listed twice", "Merge the entries");
    }
    return peer;
  }

  const std::string& item_id(const Value& value) {
    const std::string& id = value.name();
    if (!item_ids_.insert(id).second) throw Error("the item id " + quote(id) + " is used twice", "Rename one");
    return id;
  }

  Policy& policy_;
  Setting& setting_;
  Faults& faults_;
  std::vector<Approvers> approvers_;
  std::vector<PublicWords> public_words_;
  // What has been seen so far.
  std::unordered_set<std::string> accounts_;
  std::unordered_set<std::string> paths_;
  std::unordered_set<std::string> item_ids_;
  std::set<std::tuple<std::string, IpAddress, unsigned, uint16_t>> endpoints_;
};

}  // namespace

Policy compile(const Node& root, const std::string& file, Setting& setting, Faults& faults) {
  Policy policy{{.file = file}};
  faults.attempt(root.offset, [&] { Compiler(policy, setting, faults).read(Value(root, faults)); });
  faults.throw_if_any();
  policy.warnings = faults.warnings();
  policy.redacts_results = !policy.items.empty() ||
                           std::ranges::any_of(policy.servers, [](const auto& entry) { return entry.second.screen; });
  return policy;
}

}  // namespace papc::policy
