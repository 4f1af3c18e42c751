#include "policy/duration.h"

#include <charconv>

#include "base/error.h"
#include "policy/wording.h"

namespace papc {

std::chrono::seconds parse_duration(std::string_view text) {
  int64_t count = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  const int64_t scale = unit == "s" ? 1 : unit == "m" ? 60 : unit == "h" ? 3600 : unit == "d" ? 86'400 : 0;
  if (scale == 0 || count < 1 || count > longest_duration.count() / scale) {
    throw Error(policy::quote(text) + " is not a duration",
                R"(Write it like "90s", "30m", "8h" or "7d", up to "3650d")");
  }
  return std::chrono::seconds(count * scale);
}

}  // namespace papc
