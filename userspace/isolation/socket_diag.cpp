#include "isolation/socket_diag.h"

#include <libmnl/libmnl.h>

#include <array>
#include <cstring>
#include <memory>

#include "base/error.h"

namespace papc {

std::expected<std::vector<std::string>, int> send_diag_request(uint16_t type, uint16_t flags,
                                                               std::span<const std::byte> payload) {
  const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> diag(mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC),
                                                               mnl_socket_close);
  if (!diag) fail("open a sock_diag socket");
  alignas(nlmsghdr) std::array<char, 32768> buffer;
  nlmsghdr* request = mnl_nlmsg_put_header(buffer.data());
  request->nlmsg_type = type;
  request->nlmsg_flags = NLM_F_REQUEST | flags;
  std::memcpy(mnl_nlmsg_put_extra_header(request, payload.size()), payload.data(), payload.size());
  check(mnl_socket_sendto(diag.get(), request, request->nlmsg_len), "send a sock_diag request");

  // mnl_cb_run() would ignore the errno in NLMSG_DONE.
  for (std::vector<std::string> responses;;) {
    auto size = static_cast<int>(
        check(mnl_socket_recvfrom(diag.get(), buffer.data(), buffer.size()), "receive a sock_diag response"));
    for (const auto* response = reinterpret_cast<const nlmsghdr*>(buffer.data()); mnl_nlmsg_ok(response, size);
         response = mnl_nlmsg_next(response, &size)) {
      const void* body = mnl_nlmsg_get_payload(response);
      if (response->nlmsg_type == NLMSG_DONE || response->nlmsg_type == NLMSG_ERROR) {
        if (const int result = *static_cast<const int*>(body); result != 0) return std::unexpected(-result);
        return responses;
      }
      responses.emplace_back(static_cast<const char*>(body), mnl_nlmsg_get_payload_len(response));
    }
  }
}

}  // namespace papc
