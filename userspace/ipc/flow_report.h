// Flows that are reported from user space, in the format of the kernel's own reports.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>

#include "abi.h"

namespace papc::ipc {

// Of the socket that carries one user's reports to the mediator.
inline constexpr int flow_buffer_bytes = 16 << 20;

// Reads a /proc/PID/comm file into `name`. False if the process has exited.
inline bool read_process_name(int comm_file, std::span<char, 16> name) {
  const ssize_t size = pread(comm_file, name.data(), name.size(), 0);
  std::ranges::fill(name.subspan(size > 0 ? size - 1 : 0), '\0');
  return size >= 0;
}

inline std::string encode_flow(papc_flow flow, std::string_view object, std::string_view source) {
  flow.size = object.size();
  flow.source_size = source.size();
  return std::string(reinterpret_cast<const char*>(&flow), sizeof flow).append(object).append(source);
}

}  // namespace papc::ipc
