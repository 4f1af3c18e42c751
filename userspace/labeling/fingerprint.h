// Lets the mediator recognise a file's content without being able to open the file.
#pragma once

#include <string>
#include <string_view>

namespace papc {

// 32 hexadecimal digits.
std::string fingerprint(std::string_view content);

}  // namespace papc
