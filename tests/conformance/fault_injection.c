// Preloaded into papc to make one library call fail. The file $PAPC_FAULT_FILE holds the name of the active fault.
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The definition of `function` that this library overrides.
#define ORIGINAL(function)                                 \
  ({                                                       \
    static typeof(function)* original;                     \
    if (!original) original = dlsym(RTLD_NEXT, #function); \
    original;                                              \
  })

static bool is_active(const char* fault) {
  const char* path = getenv("PAPC_FAULT_FILE");
  const int file = path ? openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  char text[512] = {};
  const ssize_t size = read(file, text, sizeof text - 1);
  close(file);
  char* state = nullptr;
  for (const char* word = strtok_r(text, " ", &state); size > 0 && word; word = strtok_r(nullptr, " ", &state)) {
    if (strcmp(word, fault) == 0) return true;
  }
  return false;
}

static bool ends_with(const char* text, const char* suffix) {
  return strlen(text) >= strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static int fail_with(int error) {
  errno = error;
  return -1;
}

int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = va_arg(arguments, mode_t);
  va_end(arguments);
  if (ends_with(path, "/cgroup.kill") && is_active("cgroup-kill")) return fail_with(EMFILE);
  return openat(AT_FDCWD, path, flags, mode);
}

long syscall(long number, ...) {
  va_list arguments;
  va_start(arguments, number);
  long values[6];
  for (int index = 0; index < 6; ++index) values[index] = va_arg(arguments, long);
  va_end(arguments);
  if (number == SYS_membarrier && is_active("membarrier")) return fail_with(EINVAL);
  if (number == SYS_openat2 && ends_with((const char*)values[1], "/fifo") && is_active("fifo-lookup"))
    return fail_with(EMFILE);
  return ORIGINAL(syscall)(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

ssize_t getdents64(int directory, void* buffer, size_t size) {
  const bool holds_secret = faccessat(directory, "key", F_OK, 0) == 0;
  return holds_secret && is_active("directory-read") ? fail_with(EIO) : ORIGINAL(getdents64)(directory, buffer, size);
}

// Alters a sock_diag request, so that the kernel itself rejects it: an unknown family with NLMSG_ERROR, an unknown
// protocol with an errno in NLMSG_DONE, and a SOCK_DESTROY with NLMSG_ERROR.
ssize_t sendto(int socket, const void* buffer, size_t size, int flags, __CONST_SOCKADDR_ARG address, socklen_t length) {
  struct {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
    char attributes[64];
  } request = {};
  memcpy(&request, buffer, size < sizeof request ? size : sizeof request);
  const bool is_request = size <= sizeof request && request.header.nlmsg_len == size;
  if (is_request && request.body.sdiag_protocol == IPPROTO_TCP) {
    if (is_active("diag-error")) request.body.sdiag_family = UINT8_MAX;
    if (is_active("diag-done")) request.body.sdiag_protocol = IPPROTO_EGP;
    if (request.header.nlmsg_type == SOCK_DESTROY && is_active("diag-destroy")) request.body.sdiag_family = UINT8_MAX;
    buffer = &request;
  }
  return ORIGINAL(sendto)(socket, buffer, size, flags, address, length);
}

int bpf_map_delete_elem(int map, const void* key) {
  return is_active("map-delete") ? fail_with(ENOMEM) : ORIGINAL(bpf_map_delete_elem)(map, key);
}

// Detaches each program whose name is an active fault, as on a kernel that does not call its hook.
int bpf_object__attach_skeleton(struct bpf_object_skeleton* skeleton) {
  const int result = ORIGINAL(bpf_object__attach_skeleton)(skeleton);
  for (int index = 0; index < skeleton->prog_cnt; ++index) {
    const struct bpf_prog_skeleton* program = &skeleton->progs[index];
    if (!is_active(program->name)) continue;
    bpf_link__destroy(*program->link);
    *program->link = nullptr;
  }
  return result;
}

// Connects from a child process that then exits. Prints the child's id, and stops until SIGCONT.
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
  if (!is_active("connect-from-child")) return ORIGINAL(connect)(socket, address, size);
  const pid_t child = fork();
  if (child == 0) _exit(ORIGINAL(connect)(socket, address, size));
  waitpid(child, nullptr, 0);
  dprintf(STDOUT_FILENO, "%d\n", child);
  return raise(SIGSTOP);
}
