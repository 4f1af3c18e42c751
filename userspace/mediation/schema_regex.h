// A regular expression from a server's schema. PCRE2 has the look-aheads that schemas use, and can be interrupted.
#pragma once

#include <memory>
#include <string_view>

#include "mediation/budget.h"

struct pcre2_real_code_8;

namespace papc::mediation {

// Both throw if they cannot give an answer.
class SchemaRegex {
 public:
  explicit SchemaRegex(std::string_view pattern);
  bool search(std::string_view text, Budget& budget) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace papc::mediation
