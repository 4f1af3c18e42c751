#include "mediation/schema_regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

namespace papc::mediation {
namespace {

constexpr unsigned heap_limit_kib = 16 << 10;

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

int stop_if_spent(pcre2_callout_block* /*step*/, void* budget) {
  return static_cast<Budget*>(budget)->is_spent() ? PCRE2_ERROR_CALLOUT : 0;
}

}  // namespace

SchemaRegex::SchemaRegex(std::string_view pattern) {
  constexpr unsigned like_javascript = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS;
  int error = 0;
  size_t offset = 0;
  code_.reset(pcre2_compile(bytes_of(pattern), pattern.size(),
                            like_javascript | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) throw Error("the schema has an invalid pattern");
}

bool SchemaRegex::search(std::string_view text, Budget& budget) const {
  const std::shared_ptr<pcre2_match_data> data(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::shared_ptr<pcre2_match_context> context(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!data || !context) throw std::bad_alloc();
  pcre2_set_callout(context.get(), stop_if_spent, &budget);
  pcre2_set_heap_limit(context.get(), heap_limit_kib);
  const int result = pcre2_match(code_.get(), bytes_of(text), text.size(), 0, 0, data.get(), context.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) throw Error("the schema's pattern costs too much");
  return result >= 0;
}

}  // namespace papc::mediation
