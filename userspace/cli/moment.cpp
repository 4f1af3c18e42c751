#include "cli/moment.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <ctime>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace papc::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// Keeps a moment within 64 bits.
constexpr std::chrono::seconds farthest = std::chrono::years(280);

std::optional<nanoseconds> parse_age(std::string_view text) {
  uint32_t count = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view name(rest, text.end());
  const std::chrono::seconds unit = name == "s" ? 1s : name == "m" ? 1min : name == "h" ? 1h : name == "d" ? 24h : 0s;
  if (error != std::errc() || unit == 0s) return {};
  return std::chrono::system_clock::now().time_since_epoch() - std::min(count * unit, farthest);
}

std::optional<nanoseconds> parse_time(const std::string& text) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    tm parts{};
    const char* end = strptime(text.c_str(), format, &parts);
    if (end == nullptr) continue;
    std::string_view rest = end;
    if (rest.ends_with('Z')) rest.remove_suffix(1);
    const bool has_fraction = rest.starts_with('.') && std::string_view(format).ends_with('S');
    std::string digits(rest.substr(has_fraction ? 1 : 0));
    if ((!has_fraction && !rest.empty()) || digits.find_first_not_of("0123456789") != std::string::npos) return {};
    digits.resize(9, '0');
    const int day = parts.tm_mday;
    const std::chrono::seconds whole(timegm(&parts));
    if (parts.tm_mday != day) return {};  // February 30th
    return std::clamp(whole, -farthest, farthest) + nanoseconds(to_number(digits));
  }
  return {};
}

}  // namespace

int64_t parse_moment(const std::string& text) {
  if (const auto moment = parse_age(text)) return moment->count();
  if (const auto moment = parse_time(text)) return moment->count();
  throw Error("\"" + printable(text) + "\" is not a time",
              "Give one in UTC, as 2027-01-31 or 2027-01-31T09:30:00Z, or an age, as 90s, 15m, 2h or 7d");
}

}  // namespace papc::cli
