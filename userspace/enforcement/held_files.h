// Finds the file that prevents a raise, so that the refusal can name it.
#pragma once

#include <string>

#include "isolation/compartment.h"

namespace papc {

// The path of a file in a place that the compartment has open or mapped for writing, or "".
std::string find_held_file(const Compartment& compartment);

}  // namespace papc
