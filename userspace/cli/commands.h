// Each command returns its exit status, or throws.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/launch.h"

namespace papc {
struct FlowQuery;
}

namespace papc::cli {

struct ConversationName {
  std::string name = "default";
  std::string user;  // empty for the caller
};

// An empty text sets no filter.
struct AuditOptions {
  int64_t id = 0;
  int64_t after = 0;
  bool follow = false;
  std::string since;
  std::string until;
  std::string user;
  std::string owner;
  std::string principal;
  std::string conversation;
  std::string server;
  std::string path;
  std::string peer;
  std::string verdict;
  std::string kind;
};

struct ExportOptions {
  std::string format = "jsonl";
  int64_t after = 0;
  std::string cursor;
};

struct ReportOptions {
  std::string output;
  std::string since;
  std::string until;
};

// "" for a user with no account.
std::string home_of(uint32_t uid);

int status(const Common& common, double wait_seconds);
int policy_check(const Common& common, const std::string& file);
int policy_reload(const Common& common);
// `user` is whose home "~" is.
int policy_explain(const Common& common, FlowQuery query, const std::string& user);
int policy_draft(const Common& common, const std::string& file, const std::string& since);
int conversation_list(const Common& common);
int audit_log(const Common& common, const AuditOptions& options);
int audit_why(const Common& common, const AuditOptions& options);
int audit_verify(const Common& common, const std::optional<std::string>& head);
int metrics(const Common& common);
int conversation_end(const Common& common, const ConversationName& conversation);
int mailbox(const Common& common, const Agent& agent);
int mediate(const Common& common, const Agent& agent, const std::string& recipient);
int quarantine_list(const Common& common);
// `action` is show, release or drop.
int quarantine_review(const Common& common, const std::string& action, int64_t id);
int lease_list(const Common& common);
int lease_restore(const Common& common, const ConversationName& conversation);
int grant(const Common& common, const ConversationName& conversation, const std::vector<std::string>& owners,
          const std::string& duration);
int audit_export(const Common& common, const ExportOptions& options);
int audit_report(const Common& common, const ReportOptions& options);

}  // namespace papc::cli
