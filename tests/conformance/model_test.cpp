// Random policies and random operations must get the verdicts and labels of a reference model. Each engine is held to
// the same model with the same seeds, and so to the other. The model shares no code with the product.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "daemon.h"

namespace papc::test {
namespace {

namespace fs = std::filesystem;

constexpr int policies = 12;
constexpr int runs_per_policy = 2;
constexpr int steps_per_run = 30;
constexpr unsigned all_owners = 7;
const std::vector<std::string> directories{"a", "a/x", "a/x/p", "a/y", "b", "b/x", "c", "c/y"};

std::string owners(unsigned label, const std::string& quote = "") {
  std::string text;
  for (unsigned bit = 0; bit < 3; ++bit) {
    if ((label >> bit & 1U) != 0) text += (text.empty() ? "" : ",") + quote + "o" + std::to_string(bit) + quote;
  }
  return text;
}

struct Place {
  unsigned label = 0;
  bool writable = false;
  bool public_names = false;
};
using Places = std::map<std::string, Place>;

unsigned random_label(std::mt19937& random) { return random() & all_owners; }

Places random_places(std::mt19937& random) {
  Places places;
  for (const std::string& directory : directories) {
    if (random() % 4 == 0) continue;
    const unsigned label = random_label(random) & random() & all_owners;
    const bool writable = random() % 4 != 0;
    places[directory] = {label, writable, !writable && random() % 2 == 0};
  }
  return places;
}

class Model {
 public:
  Model(Places places, unsigned ceiling) : places_(std::move(places)), ceiling_(ceiling) {
    for (const std::string& directory : directories) files_.insert(directory + "/f0");
  }

  unsigned label() const { return label_; }

  std::string apply(const std::string& op, const std::string& file, const std::string& other) {
    const Place place = place_of(file);
    const bool exists = files_.contains(file);
    if (op == "close") return held_ = false, "ok";
    if (op == "list") return raise(place.public_names ? 0 : place.label);
    if (op == "store" || op == "open") {
      std::string result = change(place);
      if (result == "ok") files_.insert(file);
      held_ |= result == "ok" && op == "open";
      return result;
    }
    if (!exists) return "ENOENT";
    if (op == "load") return raise(place.label);
    if (op == "chmod" || op == "truncate") return change(place);
    if (op == "unlink") {
      std::string result = change(place);
      if (result == "ok") files_.erase(file);
      return result;
    }
    const Place destination = place_of(other);
    if (place.label != destination.label) return "EXDEV";
    std::string result = destination.writable ? change(place) : "refused";
    if (result == "ok") files_.insert(other);
    if (result == "ok" && op == "rename") files_.erase(file);
    return result;
  }

 private:
  Place place_of(fs::path path) const {
    while (!path.empty() && !places_.contains(path)) path = path.parent_path();
    return path.empty() ? Place{} : places_.at(path);
  }

  std::string raise(unsigned by) {
    if ((by & ~ceiling_) != 0 || (held_ && (by & ~label_) != 0)) return "refused";
    label_ |= by;
    return "ok";
  }

  std::string change(const Place& place) {
    return place.writable && (label_ & ~place.label) == 0 ? raise(place.label) : "refused";
  }

  Places places_;
  unsigned ceiling_;
  unsigned label_ = 0;
  bool held_ = false;
  std::set<std::string> files_;
};

std::string policy_for(const std::vector<Places>& trees) {
  std::string text = R"({"version": 1, "owners": {"o0": {}, "o1": {}, "o2": {}}, "principals": {)";
  for (unsigned label = 0; label <= all_owners; ++label) {
    text += (label > 0 ? ",\"p" : "\"p") + std::to_string(label) + R"(": {"users": ["tester"], "clearance": [)" +
            owners(label, "\"") + "]}";
  }
  text += R"(}, "places": [{"path": "trees/none"})";
  for (size_t tree = 0; tree < trees.size(); ++tree) {
    for (const auto& [path, place] : trees[tree]) {
      text += R"(,{"path": "trees/)" + std::to_string(tree) + "/" + path + R"(", "label": [)" +
              owners(place.label, "\"") + "]" + (place.writable ? R"(, "writable": true)" : "") +
              (place.public_names ? R"(, "names": "public")" : "") + "}";
    }
  }
  return text + "]}";
}

void plant(const std::string& tree) {
  fs::remove_all(tree);
  for (const std::string& directory : directories) {
    fs::create_directories(tree + "/" + directory);
    write_file(tree + "/" + directory + "/f0", "text", 0666);
    ASSERT_EQ(chown((tree + "/" + directory + "/f0").c_str(), user, user), 0);
  }
}

TEST(Model, GivesTheSameVerdictsAndLabels) {
  std::mt19937 random(20270102);
  std::vector<Places> trees(policies);
  std::ranges::generate(trees, [&] { return random_places(random); });
  Daemon daemon("model", policy_for(trees));
  const std::vector<std::string> operations{"load",  "list",  "store",    "store",  "open",   "close",
                                            "close", "chmod", "truncate", "unlink", "rename", "link"};
  const auto pick = [&](const std::vector<std::string>& from) { return from[random() % from.size()]; };
  std::map<std::string, int> outcomes;

  for (int run = 0; run < policies * runs_per_policy; ++run) {
    const std::string tree = test_root() + "/trees/" + std::to_string(run % policies);
    plant(tree);
    const unsigned ceiling = (random_label(random) | random()) & all_owners;
    Model model(trees[run % policies], ceiling);
    const auto probe = daemon.probe("p" + std::to_string(ceiling), tree);
    std::string history = "in tree " + tree + " under " + owners(ceiling);
    for (int step = 0; step < steps_per_run; ++step) {
      const std::string op = pick(operations);
      const std::string directory = pick(directories);
      const std::string file = directory + (random() % 4 == 0 ? "/f1" : "/f0");
      const std::string other = pick(directories) + "/n" + std::to_string(step);
      const std::string line = op == "list"    ? "list " + directory
                               : op == "close" ? "close h"
                               : op == "open"  ? "open h " + file + " write,create"
                                               : op + " " + file + " " + other;
      std::string answer = probe->ask(line);
      if (answer == "EACCES" || answer == "EPERM") answer = "refused";
      history += "\n" + line + " -> " + answer;
      ASSERT_EQ(answer, model.apply(op, file, other)) << history << probe->errors();
      ASSERT_EQ(daemon.label(), owners(model.label())) << history;
      ++outcomes[answer];
    }
    probe->finish();
  }
  for (const char* outcome : {"ok", "refused", "EXDEV", "ENOENT"}) EXPECT_GT(outcomes[outcome], 15) << outcome;
}

}  // namespace
}  // namespace papc::test
