// Base64 that carries text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace papc::mediation {

// How much of the start of `text` is base64 in either alphabet, with its padding and any spaces within it.
size_t base64_size(std::string_view text);
// Whether the first few bytes show that base64 at the start of `text` holds no text, as an image's do.
bool starts_as_binary(std::string_view text);
// Nothing unless it decodes to UTF-8 with no NUL.
std::optional<std::string> decode_base64_text(std::string_view base64);
std::string encode_base64(std::string_view bytes);

}  // namespace papc::mediation
