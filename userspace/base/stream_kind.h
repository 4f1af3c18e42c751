// What a standard stream is connected to.
#pragma once

namespace papc {

bool is_pipe(int fd);
// Whether `fd` is a pipe or a Unix stream socket: something that the mediator can use and never block on.
bool is_relayable(int fd);
bool is_null_device(int fd);

}  // namespace papc
