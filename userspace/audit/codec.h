// A record as bytes, the same on every machine. The journal and the database hold these, and the chain hashes them.
#pragma once

#include "audit/record.h"

namespace papc {

// Replaces `bytes`.
void encode(const Record& record, std::string& bytes);
// Replaces every field of `record`, reusing its memory. False if `bytes` are not one whole record.
bool decode(std::string_view bytes, Record& record);

}  // namespace papc
