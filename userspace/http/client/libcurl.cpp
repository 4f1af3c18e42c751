#include "http/client/libcurl.h"

#include <dlfcn.h>

#include "base/error.h"

namespace papc::http {

const Libcurl& Libcurl::get() {
  static const Libcurl library;
  return library;
}

void* Libcurl::find_symbol(const char* name) {
  static void* const handle = dlopen("libcurl.so.4", RTLD_LAZY);
  void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
  if (symbol != nullptr) return symbol;
  const char* cause = dlerror();
  throw Error(std::string("cannot load libcurl: ") + (cause == nullptr ? name : cause), "Install the package libcurl4");
}

}  // namespace papc::http
