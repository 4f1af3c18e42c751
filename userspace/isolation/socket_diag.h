// Requests to the kernel's sock_diag netlink interface.
#pragma once

#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <vector>

namespace papc {

// Returns the payload of each response, or the errno with which the kernel ended them. `flags` is NLM_F_DUMP or
// NLM_F_ACK. Throws if the netlink socket itself fails.
std::expected<std::vector<std::string>, int> send_diag_request(uint16_t type, uint16_t flags,
                                                               std::span<const std::byte> payload);

}  // namespace papc
