#include "mcp/salvage.h"

#include <algorithm>

#include "mcp/syntax.h"

namespace papc::mcp {
namespace {

constexpr size_t longest_member = 256;

void note_key(Salvage::Part& part, std::string_view member) {
  part.has_method |= member.starts_with(R"("method":)");
  part.has_outcome |= member.starts_with(R"("result":)") || member.starts_with(R"("error":)");
}

bool is_quoted(std::string_view text) { return text.size() >= 2 && text.front() == '"' && text.back() == '"'; }

}  // namespace

void Salvage::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (!in_string_ && (c == ' ' || c == '\t' || c == '\r')) continue;
    const bool opens = !in_string_ && (c == '{' || c == '[');
    if (depth_ == 0) {
      is_embedded_ |= !opens || has_opened_;
      has_opened_ |= opens;
      if (opens) is_batch_ = c == '[';
    }
    const size_t members_depth = is_batch_ ? 2 : 1;
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (opens) {
      if (++depth_ == members_depth && parts_.size() < max_batch) parts_.push_back({.follows_text = is_embedded_});
      if (depth_ <= members_depth) continue;
    } else if (c == '}' || c == ']') {
      if (depth_ == members_depth) end_member();
      if (depth_ > 0) --depth_;
    } else if (c == ',' && depth_ == members_depth) {
      end_member();
      continue;
    }
    if (depth_ >= members_depth && member_.size() < longest_member) member_ += c;
  }
}

void Salvage::end_member() {
  constexpr std::string_view id_key = R"("id":)";
  note_key(parts_.back(), member_);
  if (member_.starts_with(id_key)) {
    const std::string_view id = std::string_view(member_).substr(id_key.size());
    const bool is_number = id.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
    parts_.back().id = member_.size() < longest_member && (is_number || is_quoted(id)) ? id : "";
  }
  member_.clear();
}

std::vector<Salvage::Part> Salvage::parts() const {
  std::vector<Part> parts = parts_;
  if (!parts.empty()) note_key(parts.back(), member_);  // the line may end within it
  return parts;
}

std::string Salvage::Part::plain_id() const {
  const auto digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  const std::string_view text = id;
  if (is_quoted(text)) return std::ranges::all_of(text.substr(1, text.size() - 2), plain) ? id : "";
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  return !digits.empty() && std::ranges::all_of(digits, digit) && (digits == "0" || digits.front() != '0') ? id : "";
}

}  // namespace papc::mcp
