// Audit records as lines for people: aligned and coloured on a terminal, and plain anywhere else.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace papc::cli {

class AuditLines {
 public:
  AuditLines();

  // When, whose and what. No newline.
  std::string whole(const nlohmann::json& record);
  // Only what, to go under the line of its call.
  std::string nested(const nlohmann::json& record) const;

 private:
  enum class Colour { dim = 2, red = 31, yellow = 33, cyan = 36 };

  std::string paint(Colour colour, const std::string& text) const;
  std::string pad(std::string text, size_t width) const;
  std::string label(const nlohmann::json& owners) const;
  std::string what(const nlohmann::json& record) const;
  std::string flow(const nlohmann::json& record) const;
  std::string message(const nlohmann::json& record) const;

  bool aligns_;
  bool colours_;
  size_t who_width_ = 32;  // grows, since records are printed as they come
};

}  // namespace papc::cli
