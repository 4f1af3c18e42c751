#include "http/head.h"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

#include "base/error.h"
#include "base/text.h"

namespace papc::http {

void Head::add_field(std::string_view name, std::string_view value) {
  const auto [entry, is_new] = fields.try_emplace(lower_case(name), value);
  if (!is_new) entry->second.append(", ").append(value);
}

std::string_view Head::field(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

std::string Head::content_type() const {
  const std::string_view value = field("content-type");
  return lower_case(trim_whitespace(value.substr(0, value.find(';'))));
}

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view whitespace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
  return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string_view get_reason_phrase(unsigned status) {
  return boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
}

std::string format_field(std::string_view name, std::string_view value) {
  if (value.find_first_of("\r\n") != std::string_view::npos)
    throw Error(fmt::format("the value of the header {} contains CR or LF", name));
  return fmt::format("{}: {}\r\n", name, value);
}

}  // namespace papc::http
