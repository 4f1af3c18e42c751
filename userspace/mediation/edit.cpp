#include "mediation/edit.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "matching/characters.h"

namespace papc::mediation {
namespace {

constexpr int most_levels = 8;

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The inside of a JSON string, decoded, with positions convertible each way.
class Unescaped {
 public:
  explicit Unescaped(std::string_view raw) {
    text_.reserve(raw.size());
    size_t at = 0;
    for (size_t next = raw.find('\\'); next != std::string_view::npos; next = raw.find('\\', at)) {
      text_.append(raw.substr(at, next - at));
      const auto [code, size] = match::read_escape(raw.substr(next));
      const size_t begin = text_.size();
      match::append_utf8(text_, code);
      at = next + size;
      escapes_.push_back({{next, at}, {begin, text_.size()}});
    }
    text_.append(raw.substr(at));
  }

  std::string_view text() const { return text_; }
  Span inward(Span raw) const { return convert(raw, &Escape::raw, &Escape::decoded); }
  Span outward(Span decoded) const { return convert(decoded, &Escape::decoded, &Escape::raw); }

 private:
  struct Escape {
    Span raw;
    Span decoded;
  };

  // A span that ends inside an escape grows to cover it.
  Span convert(Span span, Span Escape::* from, Span Escape::* to) const {
    const auto position = [&](size_t at, size_t Span::* side) {
      const auto after = std::ranges::lower_bound(escapes_, at, {}, [&](const Escape& e) { return (e.*from).begin; });
      if (after == escapes_.begin()) return at;
      const Escape& before = *std::prev(after);
      return at < (before.*from).end ? (before.*to).*side : (before.*to).end + at - (before.*from).end;
    };
    return {position(span.begin, &Span::begin), position(span.end, &Span::end)};
  }

  std::string text_;
  std::vector<Escape> escapes_;
};

// The next string, number or literal. It is empty at the end.
Span next_token(std::string_view json, size_t from) {
  constexpr std::string_view structure = "{}[],: \t\r\n";
  const size_t begin = std::min(json.find_first_not_of(structure, from), json.size());
  if (begin == json.size() || json[begin] != '"') {
    return {begin, std::min(json.find_first_of(structure, begin), json.size())};
  }
  for (size_t quote = begin; (quote = json.find('"', quote + 1)) != std::string_view::npos;) {
    const size_t backslashes = quote - 1 - json.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return {begin, quote + 1};
  }
  return {begin, json.size()};
}

bool is_json(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (text[first] == '{' || text[first] == '[' || text[first] == '"') &&
         nlohmann::json::accept(text);
}

bool is_json_or_lines(std::string_view text) {
  if (is_json(text)) return true;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!is_json(line)) return false;
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return true;
}

Edits fit_text(std::string_view text, Edits edits, const Adjust& adjust, int level);

// `edits` lie within the token, and may cover its quotes.
void fit_string(std::string_view json, Span token, Edits edits, const Adjust& adjust, int level, Edits& fitted) {
  const Span inside{token.begin + 1, token.end - 1};
  const Unescaped string(inside.of(json));
  const auto clamp = [&](size_t at) { return std::clamp(at, inside.begin, inside.end) - inside.begin; };
  for (Edit& edit : edits) edit.span = string.inward({clamp(edit.span.begin), clamp(edit.span.end)});
  for (const Edit& edit : fit_text(string.text(), join_overlaps(std::move(edits)), adjust, level + 1)) {
    const Span raw = string.outward(edit.span);
    const std::string text = json_string(edit.text);
    fitted.push_back({{inside.begin + raw.begin, inside.begin + raw.end}, text.substr(1, text.size() - 2)});
  }
}

Edits fit_json(std::string_view json, const Edits& edits, const Adjust& adjust, int level) {
  Edits fitted;
  auto next = edits.begin();
  auto placed = edits.end();  // the last one whose text has found a token
  for (Span token = next_token(json, 0); token.size() > 0 && next != edits.end(); token = next_token(json, token.end)) {
    while (next != edits.end() && next->span.end <= token.begin) ++next;
    Edits within;
    for (auto edit = next; edit != edits.end() && edit->span.begin < token.end; ++edit) {
      within.push_back({edit->span, edit == placed ? "" : edit->text});
      placed = edit;
    }
    if (within.empty()) continue;
    if (json[token.begin] == '"') {
      fit_string(json, token, std::move(within), adjust, level, fitted);
    } else {
      fitted.push_back({token, json_string(within.front().text)});
    }
  }
  return fitted;
}

Edits fit_text(std::string_view text, Edits edits, const Adjust& adjust, int level) {
  if (level < most_levels && is_json_or_lines(text)) return fit_json(text, edits, adjust, level);
  if (adjust) adjust(text, edits);
  return join_overlaps(std::move(edits));
}

}  // namespace

Edits fit_to_json(std::string_view json, const Edits& edits, const Adjust& adjust) {
  return fit_json(json, edits, adjust, 0);
}

Edits fit_to_text(std::string_view text, const Edits& edits, const Adjust& adjust) {
  return edits.empty() ? edits : fit_text(text, edits, adjust, 0);
}

Edits join_overlaps(Edits edits) {
  Edits joined;
  for (Edit& edit : edits) {
    if (joined.empty() || joined.back().span.end <= edit.span.begin) {
      joined.push_back(std::move(edit));
    } else {
      joined.back().span.end = std::max(joined.back().span.end, edit.span.end);
    }
  }
  return joined;
}

std::string apply_edits(std::string_view text, const Edits& edits) {
  std::string result;
  result.reserve(text.size() + text.size() / 16);
  size_t at = 0;
  for (const Edit& edit : edits) {
    result.append(text.substr(at, edit.span.begin - at)).append(edit.text);
    at = edit.span.end;
  }
  result.append(text.substr(at));
  return result;
}

}  // namespace papc::mediation
