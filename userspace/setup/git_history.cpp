#include "setup/git_history.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "setup/place_labels.h"
#include "setup/subprocess.h"
#include "setup/user.h"

namespace papc::setup {
namespace {

using Status = Finding::Status;

// Only plumbing is run, which has no pager, signature check or text filter. Of the programs that a repository can name,
// that leaves the file monitor, and the transports by which a partial clone fetches what it lacks.
std::string git(const std::string& repository, std::vector<std::string> words, const std::set<std::string>& paths,
                std::string input = "") {
  struct stat status{};
  check(lstat((repository + "/.git").c_str(), &status), "examine the repository");
  words.insert(words.begin(), {"git", "-C", repository, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"});
  words.emplace_back("--");
  words.insert(words.end(), paths.begin(), paths.end());
  Outcome outcome = Subprocess({std::move(words),
                                user_with_id(status.st_uid).caller.account,
                                {"GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1",
                                 "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_CONFIG_NOSYSTEM=1"},
                                std::move(input)})
                        .finish();
  if (outcome.status != 0) throw Error(outcome.complaint());
  return std::move(outcome.output);
}

// In the index, or in a commit that a reference, the stash or the reflog leads to. Each name ends with a NUL.
std::string stored_files(const std::string& repository, const std::set<std::string>& paths) {
  return git(repository, {"ls-files", "-z"}, paths) +
         git(repository,
             {"diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--name-only", "--no-commit-id", "--no-renames"},
             paths, git(repository, {"rev-list", "--all", "--reflog", "--full-history"}, paths));
}

// The labelled paths in each repository whose own label is lower, relative to it.
std::map<std::string, std::set<std::string>> by_repository(const PlaceLabels& places) {
  std::map<std::string, std::set<std::string>> repositories;
  for (const auto& [path, label] : places) {
    for (std::string_view above = path; !label.empty() && above != "/";) {
      above = parent_of(above);
      const std::string store = rebase("/.git", "/", above);
      if (access(store.c_str(), F_OK) != 0) continue;
      const auto* around = innermost(places, store);
      if (around == nullptr || !label.within(around->second))
        repositories[std::string(above)].insert(rebase(path, above, "/").substr(1));
    }
  }
  return repositories;
}

}  // namespace

Findings check_git_history(const Policy& policy, const std::string& home) {
  const PlaceLabels places = labels_of(policy, home);
  const auto repositories = by_repository(places);
  Findings findings;
  for (const auto& [repository, paths] : repositories) {
    try {
      std::set<std::string_view> reported;
      const std::string files = stored_files(repository, paths);
      for (const std::string_view file : split(files, '\0')) {
        const std::string path = std::filesystem::path(repository) / file;
        const auto* place = innermost(places, path);
        if (place == nullptr || place->second.empty() || !reported.insert(place->first).second) continue;
        findings.push_back(
            {"git-history", Status::fault,
             fmt::format("{} is labelled {}, and git holds a copy that any server can read", printable(path),
                         policy.join(place->second, ", ")),
             fmt::format(
                 "Change the secret, and take the file out of the index and history of {} (git filter-repo does "
                 "that). If it is no secret, remove its place from the policy",
                 printable(repository))});
      }
    } catch (const Error& error) {
      findings.push_back({"git-history", Status::warning,
                          fmt::format("the history of {} was not searched: {}", printable(repository), error.what())});
    }
  }
  if (findings.empty()) {
    findings.push_back(
        {"git-history", Status::ok,
         repositories.empty() ? "no labelled place is in a git repository" : "git holds no copy of a labelled file"});
  }
  return findings;
}

}  // namespace papc::setup
