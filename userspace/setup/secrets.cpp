#include "setup/secrets.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "setup/clients.h"
#include "setup/place_labels.h"
#include "setup/text_file.h"

namespace papc::setup {
namespace {

namespace fs = std::filesystem;

// Each of these is a list of patterns for a name.
constexpr std::string_view secret_names =
    ".env .env~ .env.*  .env-* .env_* *.env .dev.vars .dev.vars.* .secrets secrets.json secrets.yaml secrets.yml "
    "secrets.toml "
    "*.secret id_rsa id_dsa id_ecdsa id_ed25519 id_*_sk *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore *.kdbx "
    "*.tfstate *.tfstate.backup .netrc .pgpass .pypirc .htpasswd .git-credentials .vault-token .vault_pass* "
    "credentials.json client_secret*.json kubeconfig *.kubeconfig";
constexpr std::string_view harmless_names =
    "*.example *.example.* example.env *.sample *.sample.* sample.env *.template *.template.* *.dist *.defaults "
    "*.schema *.pub .gitignore .gitattributes .gitkeep .keep";
// A certificate bundle has the same name as a key, and every TLS connection may need it.
constexpr std::string_view possible_key_names =
    "*.pem *.asc id_* *_rsa *_ed25519 *key*.json *service*account*.json *adminsdk*.json";
constexpr std::string_view possible_token_names = ".npmrc .yarnrc.yml .envrc *.tfvars";
constexpr std::string_view secret_directories =
    "secrets .secrets secret credentials .credentials .ssh .gnupg .aws .envs";
constexpr std::string_view source_names =
    "*.c *.cc *.cpp *.h *.cs *.go *.java *.kt *.js *.jsx *.mjs *.ts *.tsx *.php *.py *.rb *.rs *.swift *.vue";
// The keys in installed packages are published test data, and there are very many names to read.
constexpr std::string_view skipped_directories = ".git .hg .svn node_modules site-packages __pycache__";

constexpr std::string_view home_directories =
    ".ssh .gnupg .aws .azure .kube .config/gcloud .config/gh .config/glab-cli .config/op .config/rclone "
    ".config/sops .password-store .local/share/keyrings .local/share/kwalletd .mozilla .config/google-chrome "
    ".config/chromium .config/papc";
constexpr std::string_view home_files =
    ".env .netrc .git-credentials .config/git/credentials .docker/config.json .pypirc .cargo/credentials.toml "
    ".gem/credentials .pgpass .my.cnf .vault-token .terraform.d/credentials.tfrc.json .cache/huggingface/token "
    ".claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .bash_history .zsh_history";

class Patterns {
 public:
  explicit Patterns(std::string_view list) {
    for (const std::string_view pattern : split(list, ' ')) patterns_.emplace_back(pattern);
  }
  bool match(const std::string& name) const {
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    });
  }

 private:
  std::vector<std::string> patterns_;
};

// Whether a setting such as _authToken is given a value of its own, rather than a variable or a command's output.
bool holds_token(const std::string& path) {
  const Patterns names("*token* *secret* *password* *_auth *_key *authident");
  const std::string head = head_of(path);
  return std::ranges::any_of(split(head, '\n'), [&](std::string_view line) {
    const size_t sign = std::min(line.find('='), line.find(": "));
    const size_t value = line.find_first_not_of("=: \t\r\"'", sign);
    const std::string name(line.substr(0, line.find_last_not_of("=: \t", sign) + 1));
    return value != std::string_view::npos && line[value] != '$' && name.find_first_of("#;") == std::string::npos &&
           names.match(name);
  });
}

void add_if_token(const std::string& path, Secrets& secrets) {
  if (!holds_token(path)) return;
  secrets.files.insert(path);
  if (!path.ends_with("/.npmrc")) return;
  secrets.notes.push_back(printable(path) +
                          " holds a token, so npm and npx run without any of its settings. To keep them, write the "
                          "token there as ${NPM_TOKEN}, and run `papc init` again");
}

class ProjectSearch {
 public:
  Secrets search(const std::string& project) {
    secrets_.files.insert(project + "/.env");  // so that one made later is labelled too
    pending_.push_back(project);
    while (!pending_.empty()) {
      const std::string directory = std::move(pending_.back());
      pending_.pop_back();
      for (const fs::directory_entry& entry : list(directory)) visit(entry);
    }
    return std::move(secrets_);
  }

 private:
  std::vector<fs::directory_entry> list(const std::string& directory) {
    std::vector<fs::directory_entry> entries;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error))
      entries.push_back(*entry);
    if (error) secrets_.notes.push_back(printable(directory) + " was not searched: " + error.message());
    return entries;
  }

  void visit(const fs::directory_entry& entry) {
    const std::string& path = entry.path().native();
    const std::string name = entry.path().filename();
    std::error_code gone;
    if (entry.is_directory(gone)) {
      secrets_.files.erase(path);  // Python's virtual environments are often called .env
      if (secret_directories_.match(name) && add_directory(path)) return;
      if (!entry.is_symlink(gone) && !skipped_.match(name)) pending_.push_back(path);
    } else if (secret_names_.match(name)) {
      if (!harmless_.match(name) && !sources_.match(name)) secrets_.files.insert(path);
    } else if (possible_keys_.match(name)) {
      if (!sources_.match(name) && head_of(path).contains(" PRIVATE KEY")) secrets_.files.insert(path);
    } else if (possible_tokens_.match(name)) {
      add_if_token(path, secrets_);
    }
  }

  // A folder of this name may be a part of the program that handles secrets, and that has to be worked on.
  bool add_directory(const std::string& path) {
    const auto entries = list(path);
    const auto is_source = [&](const fs::directory_entry& entry) { return sources_.match(entry.path().filename()); };
    if (std::ranges::any_of(entries, is_source)) {
      secrets_.notes.push_back(printable(path) + " holds source code, so only its keys and .env files are labelled");
      return false;
    }
    secrets_.directories.insert(path);
    for (const fs::directory_entry& entry : entries) {
      std::error_code gone;
      if (harmless_.match(entry.path().filename()) && entry.symlink_status(gone).type() == fs::file_type::regular)
        secrets_.harmless.insert(entry.path());
    }
    return true;
  }

  const Patterns secret_names_{secret_names};
  const Patterns harmless_{harmless_names};
  const Patterns possible_keys_{possible_key_names};
  const Patterns possible_tokens_{possible_token_names};
  const Patterns secret_directories_{secret_directories};
  const Patterns sources_{source_names};
  const Patterns skipped_{skipped_directories};
  std::vector<std::string> pending_;
  Secrets secrets_;
};

}  // namespace

Secrets find_project_secrets(const std::string& project) { return ProjectSearch().search(project); }

Secrets find_home_secrets(const std::string& home) {
  Secrets secrets;
  for (const std::string_view name : split(home_directories, ' ')) secrets.directories.insert(fs::path(home) / name);
  for (const std::string_view name : split(home_files, ' ')) secrets.files.insert(fs::path(home) / name);
  // These hold the tokens that the client passes to its servers.
  for (const ClientConfig& config : user_configs(home)) {
    if (!is_within(config.path, "/etc") && access(config.path.c_str(), F_OK) == 0) secrets.files.insert(config.path);
  }
  for (const char* name : {"/.npmrc", "/.yarnrc.yml"}) add_if_token(home + name, secrets);
  return secrets;
}

Findings check_new_secrets(const Policy& policy, const std::string& home, const std::string& project) {
  const PlaceLabels places = labels_of(policy, home);
  Findings findings;
  if (innermost(places, project) == nullptr) return findings;
  Secrets secrets = find_project_secrets(project);
  secrets.files.merge(secrets.directories);
  for (const std::string& path : secrets.files) {
    const auto& [place, label] = *innermost(places, path);
    if (!label.empty() || place == path || access(path.c_str(), F_OK) != 0) continue;
    findings.push_back({"secret", Finding::Status::warning, printable(path) + " looks like a secret, and has no label",
                        "List it among the policy's places: with a label, or with none if it is no secret"});
  }
  return findings;
}

}  // namespace papc::setup
