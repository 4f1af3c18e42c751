#include "base/error.h"

#include <system_error>

namespace papc {

void fail(std::string_view action, int error) {
  throw Error("cannot " + std::string(action) + ": " + std::generic_category().message(error));
}

}  // namespace papc
