// libcurl, loaded on first use. With the 30 libraries that it needs, linking it would double every command's start
// time.
#pragma once

#include <curl/curl.h>

namespace papc::http {

class Libcurl {
 public:
  // Throws if the library cannot be loaded.
  static const Libcurl& get();

#define PAPC_CURL_FUNCTION(name) \
  decltype(&curl_##name) const name = reinterpret_cast<decltype(&curl_##name)>(find_symbol("curl_" #name))
  PAPC_CURL_FUNCTION(easy_cleanup);
  PAPC_CURL_FUNCTION(easy_getinfo);
  PAPC_CURL_FUNCTION(easy_init);
  PAPC_CURL_FUNCTION(easy_setopt);
  PAPC_CURL_FUNCTION(easy_strerror);
  PAPC_CURL_FUNCTION(multi_add_handle);
  PAPC_CURL_FUNCTION(multi_cleanup);
  PAPC_CURL_FUNCTION(multi_info_read);
  PAPC_CURL_FUNCTION(multi_init);
  PAPC_CURL_FUNCTION(multi_remove_handle);
  PAPC_CURL_FUNCTION(multi_setopt);
  PAPC_CURL_FUNCTION(multi_socket_action);
  PAPC_CURL_FUNCTION(slist_append);
  PAPC_CURL_FUNCTION(slist_free_all);
#undef PAPC_CURL_FUNCTION

 private:
  Libcurl() = default;
  static void* find_symbol(const char* name);
};

}  // namespace papc::http
