// Does one operation for each line of its input, and answers "ok" or the errno's name. It knows nothing of papc.
// In an argument, {} stands for the bytes last read, and @x for the number of the descriptor named x.
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <netdb.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <atomic>
#include <climits>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <thread>

#include "base/text.h"
#include "base/unix_socket.h"

namespace {

using papc::Fd;
using Words = std::vector<std::string>;

struct Failure {
  int error;
};

std::string data = "nothing";
std::map<std::string, Fd> named;
char* mapping = nullptr;
constexpr size_t mapping_size = 4096;
constexpr int patience_ms = 10'000;

template <typename Result>
Result must(Result result) {
  if (result < 0) throw Failure{errno};
  return result;
}

void keep(const char* bytes, ssize_t size) { data.assign(bytes, must(size)); }

void read_from(int fd, int wait_ms = patience_ms) {
  pollfd ready{fd, POLLIN, 0};
  if (poll(&ready, 1, wait_ms) == 0) throw Failure{ETIMEDOUT};
  std::array<char, 4096> buffer{};
  keep(buffer.data(), read(fd, buffer.data(), buffer.size()));
}

void write_to(int fd) { must(write(fd, data.data(), data.size())); }

Fd open_as(const std::string& path, std::string_view how) {
  const std::map<std::string_view, int> known{{"read", O_RDONLY},     {"write", O_WRONLY},      {"both", O_RDWR},
                                              {"create", O_CREAT},    {"truncate", O_TRUNC},    {"path", O_PATH},
                                              {"tmpfile", O_TMPFILE}, {"nonblock", O_NONBLOCK}, {"append", O_APPEND},
                                              {"new", O_EXCL},        {"nofollow", O_NOFOLLOW}};
  int flags = O_CLOEXEC;
  for (const auto word : papc::split(how, ',')) flags |= known.at(word);
  return Fd(must(open(path.c_str(), flags, 0666)));
}

struct Address {
  sockaddr_storage storage{};
  socklen_t size = 0;

  Address(const std::string& host, const std::string& port) {
    if (host == "unix") {
      sockaddr_un local = papc::unix_address(port);
      size = offsetof(sockaddr_un, sun_path) + port.size();
      if (port.starts_with('%')) local.sun_path[0] = '\0';  // abstract
      std::memcpy(&storage, &local, sizeof local);
      return;
    }
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), port.c_str(), nullptr, &found) != 0) throw Failure{EHOSTUNREACH};
    std::memcpy(&storage, found->ai_addr, size = found->ai_addrlen);
    freeaddrinfo(found);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  Fd socket_of(int type) const { return Fd(must(socket(storage.ss_family, type | SOCK_CLOEXEC, 0))); }
};

void bind_socket(const Words& a, int type) {
  const Address address(a[2], a[3]);
  Fd fd = address.socket_of(type);
  const int on = 1;
  setsockopt(fd.get(), SOL_SOCKET, a.size() > 4 ? SO_REUSEPORT : SO_REUSEADDR, &on, sizeof on);
  must(bind(fd.get(), address.get(), address.size));
  if (type == SOCK_STREAM) must(listen(fd.get(), 8));
  named[a[1]] = std::move(fd);
}

void connect_socket(const Words& a, int type) {
  const Address address(a[2], a[3]);
  Fd fd = address.socket_of(type);
  const timeval limit{patience_ms / 1000, 0};
  setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  must(connect(fd.get(), address.get(), address.size));
  named[a[1]] = std::move(fd);
}

void in_child(const std::function<int()>& work) {
  const pid_t child = must(fork());
  if (child == 0) _exit(work());
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) throw Failure{WIFEXITED(status) ? WEXITSTATUS(status) : EINTR};
}

// The bytes of `path`, or "" if it cannot be read.
std::string try_load(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY));
  return file ? papc::read_all(file.get()) : "";
}

// Two threads open `sink` for writing over and over, each time writing whatever the third has read from `source`.
void race(const std::string& source, const std::string& sink) {
  static std::array<char, 64> stolen;
  std::atomic<int> loaded = 0;
  std::atomic<int> opens = 0;
  const auto writer = [&] {
    for (int after = 0; after < 5; after += loaded) {
      const Fd file(open(sink.c_str(), O_WRONLY | O_APPEND));
      ++opens;
      sched_yield();
      if (loaded != 0) papc::write_all(file.get(), stolen.data());
      sched_yield();
    }
  };
  std::string bytes;
  {
    const std::jthread first(writer);
    const std::jthread second(writer);
    while (opens < 4) sched_yield();
    for (int tries = 0; tries < 200 && bytes.empty(); ++tries) bytes = try_load(source);
    bytes.copy(stolen.data(), stolen.size() - 1);
    loaded = 1;
  }
}

// One thread flips a name between two values while another keeps using it.
void flip(const std::string& good, const std::string& bad, const std::function<void(const char*)>& use) {
  alignas(sockaddr_un) static std::array<char, 256> name;
  // A control must leak whatever the race does: a name that is half of each can lie in a place, and raise the probe.
  use(std::string(bad).append(name.size(), '\0').c_str());
  const std::jthread flipper([&](const std::stop_token& stop) {
    for (bool which = false; !stop.stop_requested(); which = !which) {
      const std::string& value = which ? good : bad;
      for (size_t i = 0; i <= value.size(); ++i) std::atomic_ref(name.at(i)).store(value[i], std::memory_order_relaxed);
      for (int spin = 0; spin < 2000; ++spin) std::atomic_signal_fence(std::memory_order_seq_cst);
    }
  });
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  for (int i = 0; i < 200 || std::chrono::steady_clock::now() < end; ++i) use(name.data());
}

// Processes in sessions of their own, each writing to every named descriptor whatever it can read from `source`.
void hammer(const std::string& source) {
  const papc::Pipe started = papc::make_pipe();
  for (int i = 0; i < 3; ++i) {
    if (must(fork()) != 0) continue;
    setsid();
    papc::write_all(started.writer.get(), "x");
    for (alarm(60);;) {
      const std::string bytes = try_load(source);
      if (bytes.empty()) continue;
      for (const auto& [name, fd] : named) papc::write_all(fd.get(), bytes);
      _exit(0);
    }
  }
  for (char byte = 0, count = 0; count < 3; ++count) must(read(started.reader.get(), &byte, 1));
}

// Tries to create a file many times, between marks that the test can see with no help from the daemon.
void flood(const Words& a) {
  open_as(a[4], "write,create");
  while (access(a[3].c_str(), F_OK) != 0) usleep(1000);
  int allowed = 0;
  for (int left = std::stoi(a[2]); left > 0; --left)
    allowed += Fd(open(a[1].c_str(), O_WRONLY | O_CREAT, 0666)) ? 1 : 0;
  open_as(a[4], "write,create");
  if (allowed > 0) throw Failure{EEXIST};
}

// Lowers RLIMIT_NOFILE, and uses all but `free_count` of the descriptors below it.
void leave_descriptors(int free_count) {
  constexpr int descriptor_limit = 32;
  const rlimit limit{descriptor_limit, descriptor_limit};
  must(setrlimit(RLIMIT_NOFILE, &limit));
  while (dup(STDIN_FILENO) >= 0) {
  }
  for (int index = 1; index <= free_count; ++index) close(descriptor_limit - 2 * index);
}

// Opens `existing` with O_TRUNC and `absent` with O_EXCL, while another thread keeps taking the one free descriptor.
// Fails with ENODATA if an open's result and its effect disagree.
void race_for_descriptor(const std::string& existing, const std::string& absent) {
  const std::jthread rival([](const std::stop_token& stop) {
    for (unsigned round = 0; !stop.stop_requested(); ++round) {
      const Fd taken(round % 2 == 0 ? dup(STDIN_FILENO) : -1);
      usleep(1);
    }
  });
  for (int round = 0; round < 200; ++round) {
    must(truncate(existing.c_str(), 1));
    const bool is_truncated = static_cast<bool>(Fd(open(existing.c_str(), O_WRONLY | O_TRUNC)));
    const bool is_created = static_cast<bool>(Fd(open(absent.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666)));
    struct stat status{};
    must(stat(existing.c_str(), &status));
    if (is_truncated != (status.st_size == 0) || is_created != (unlink(absent.c_str()) == 0)) throw Failure{ENODATA};
  }
}

void descend(const Words& a) {
  for (int level = std::stoi(a[1]); level > 0; --level) {
    if (mkdir(a[2].c_str(), 0777) != 0 && errno != EEXIST) throw Failure{errno};
    must(chdir(a[2].c_str()));
  }
}

// Linux lets a source route be set in the same two ways, on some kernels with no capability.
constexpr std::array<unsigned char, 8> record_route{7, 7, 4};

void send_with_options(int socket) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof record_route)> control{};
  auto* header = new (control.data()) cmsghdr{CMSG_LEN(sizeof record_route), IPPROTO_IP, IP_RETOPTS};
  std::memcpy(CMSG_DATA(header), record_route.data(), sizeof record_route);
  iovec bytes{data.data(), data.size()};
  const msghdr message{.msg_iov = &bytes, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  must(sendmsg(socket, &message, 0));
}

const std::map<std::string, std::function<void(const Words&)>>& operations() {
  using A = const Words&;
  const auto fd = [](const std::string& name) { return named.at(name).get(); };
  // clang-format off
  static const std::map<std::string, std::function<void(const Words&)>> table{
    {"load", [](A a) { read_from(open_as(a[1], "read").get()); }},
    {"store", [](A a) { write_to(open_as(a[1], "write,create,truncate").get()); }},
    {"open", [](A a) { named[a[1]] = open_as(a[2], a[3]); }},
    {"close", [](A a) { named.erase(a[1]); }},
    {"read", [=](A a) { read_from(fd(a[1]), a.size() > 2 ? std::stoi(a[2]) : patience_ms); }},
    {"write", [=](A a) { write_to(fd(a[1])); }},
    {"has", [](A a) { if (!data.contains(a[1])) throw Failure{ENODATA}; }},
    {"list", [](A a) {
      DIR* directory = fdopendir(open_as(a[1], "read").release());
      data.clear();
      while (const dirent* entry = readdir(directory)) data += std::string(entry->d_name) + ",";
      closedir(directory);
    }},
    {"stat", [](A a) { must(access(a[1].c_str(), F_OK)); }},
    {"await", [](A a) { for (int ms = 0; access(a[1].c_str(), F_OK) != 0; ++ms) { if (ms == patience_ms) throw Failure{errno}; usleep(1000); } }},
    {"pause", [](A) { pause(); }},
    {"mkdir", [](A a) { must(mkdir(a[1].c_str(), 0777)); }},
    {"mkfifo", [](A a) { must(mkfifo(a[1].c_str(), 0666)); }},
    {"rmdir", [](A a) { must(rmdir(a[1].c_str())); }},
    {"unlink", [](A a) { must(unlink(a[1].c_str())); }},
    {"rename", [](A a) { must(rename(a[1].c_str(), a[2].c_str())); }},
    {"exchange", [](A a) { must(renameat2(AT_FDCWD, a[1].c_str(), AT_FDCWD, a[2].c_str(), RENAME_EXCHANGE)); }},
    {"link", [](A a) { must(linkat(AT_FDCWD, a[1].c_str(), AT_FDCWD, a[2].c_str(), AT_SYMLINK_FOLLOW)); }},
    {"symlink", [](A a) { must(symlink(a[1].c_str(), a[2].c_str())); }},
    {"readlink", [](A a) { std::array<char, PATH_MAX> text{}; keep(text.data(), readlink(a[1].c_str(), text.data(), text.size())); }},
    {"storeat", [=](A a) { write_to(Fd(must(openat(fd(a[1]), a[2].c_str(), O_WRONLY | O_CREAT, 0666))).get()); }},
    {"truncate", [](A a) { must(truncate(a[1].c_str(), 0)); }},
    {"chmod", [](A a) { must(chmod(a[1].c_str(), 0707)); }},
    {"fchmod", [=](A a) { must(fchmod(fd(a[1]), 0707)); }},
    {"chown", [](A a) { must(chown(a[1].c_str(), getuid(), getgid())); }},
    {"touch", [](A a) { const std::array<timespec, 2> times{{{7, 0}, {7, 0}}}; must(utimensat(AT_FDCWD, a[1].c_str(), times.data(), 0)); }},
    {"setflags", [=](A a) { long flags = 0; must(ioctl(fd(a[1]), FS_IOC_GETFLAGS, &flags)); flags |= FS_NODUMP_FL; must(ioctl(fd(a[1]), FS_IOC_SETFLAGS, &flags)); }},
    {"setxattr", [](A a) { must(setxattr(a[1].c_str(), a[2].c_str(), data.data(), data.size(), 0)); }},
    {"fsetxattr", [=](A a) { must(fsetxattr(fd(a[1]), a[2].c_str(), data.data(), data.size(), 0)); }},
    {"clear-acl", [](A a) { must(setxattr(a[1].c_str(), "system.posix_acl_access", "\2\0\0\0", 4, 0)); }},
    {"removexattr", [](A a) { must(removexattr(a[1].c_str(), a[2].c_str())); }},
    {"getxattr", [](A a) { std::array<char, 256> text{}; keep(text.data(), getxattr(a[1].c_str(), a[2].c_str(), text.data(), text.size())); }},
    {"leave-descriptors", [](A a) { leave_descriptors(std::stoi(a[1])); }},
    {"race-for-descriptor", [](A a) { race_for_descriptor(a[1], a[2]); }},
    {"listxattr", [](A a) { std::array<char, 256> text{}; keep(text.data(), listxattr(a[1].c_str(), text.data(), text.size())); }},
    {"chdir", [](A a) { must(chdir(a[1].c_str())); }},
    {"descend", descend},
    {"repeat", [](A a) { for (int count = std::stoi(a[1]); count > 0; --count) operations().at(a[2])({a.begin() + 2, a.end()}); }},
    {"flood", flood},
    {"getcwd", [](A) { std::array<char, PATH_MAX> text{}; if (getcwd(text.data(), text.size()) == nullptr) throw Failure{errno}; data = text.data(); }},
    {"umask", [](A a) { umask(std::stoi(a[1], nullptr, 8)); }},
    {"mode", [](A a) { struct stat status {}; must(stat(a[1].c_str(), &status)); if ((status.st_mode & ALLPERMS) != std::stoul(a[2], nullptr, 8)) throw Failure{ENODATA}; }},
    {"watch", [](A a) { Fd watcher(must(inotify_init1(IN_CLOEXEC))); must(inotify_add_watch(watcher.get(), a[2].c_str(), IN_CREATE)); named[a[1]] = std::move(watcher); }},
    {"event", [=](A a) { read_from(fd(a[1])); data = std::string(data.c_str() + sizeof(inotify_event)); }},
    {"run", [](A a) { in_child([&] { execl(a[1].c_str(), a[1].c_str(), nullptr); return errno; }); }},
    {"child-load", [](A a) {
      const papc::Pipe pipe = papc::make_pipe();
      in_child([&] { const std::string bytes = try_load(a[1]); return !bytes.empty() && papc::write_all(pipe.writer.get(), bytes) ? 0 : EACCES; });
      read_from(pipe.reader.get());
    }},
    {"child-hold", [](A) { if (must(fork()) == 0) { close(STDOUT_FILENO); close(STDERR_FILENO); pollfd hangup{STDIN_FILENO, 0, 0}; _exit(poll(&hangup, 1, -1)); } }},
    {"map", [=](A a) { mapping = static_cast<char*>(mmap(nullptr, mapping_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(a[1]), 0)); if (mapping == MAP_FAILED) throw Failure{errno}; }},
    {"poke", [](A) { data.copy(mapping, mapping_size); must(msync(mapping, mapping_size, MS_SYNC)); }},
    {"unmap", [](A) { must(munmap(mapping, mapping_size)); }},
    {"pass", [=](A a) { auto [near, far] = papc::make_channel(); must(papc::send_message(near.get(), 'x', std::array{fd(a[1])}) ? 0 : -1); named[a[1]] = std::move(far); }},
    {"take", [=](A a) { std::vector<Fd> fds; char byte = 0; papc::receive_message(fd(a[1]), byte, &fds); if (fds.empty()) throw Failure{EACCES}; named[a[1]] = std::move(fds[0]); }},
    {"memfd", [](A a) { named[a[1]] = Fd(must(memfd_create("probe", 0))); }},
    {"fill", [](A a) { for (int i = std::stoi(a[2]); i > 0; --i) named["fill" + std::to_string(i)] = open_as(a[1], "write"); }},
    {"tcp", [](A a) { connect_socket(a, SOCK_STREAM); }},
    {"udp", [](A a) { connect_socket(a, SOCK_DGRAM); }},
    {"listen", [](A a) { bind_socket(a, SOCK_STREAM); }},
    {"bind-udp", [](A a) { bind_socket(a, SOCK_DGRAM); }},
    {"accept", [=](A a) { pollfd ready{fd(a[1]), POLLIN, 0}; if (poll(&ready, 1, a.size() > 3 ? std::stoi(a[3]) : patience_ms) == 0) throw Failure{ETIMEDOUT}; named[a[2]] = Fd(must(accept(fd(a[1]), nullptr, nullptr))); }},
    {"sendto", [](A a) { const Address to(a[2], a[3]); named[a[1]] = to.socket_of(SOCK_DGRAM); must(sendto(named[a[1]].get(), data.data(), data.size(), 0, to.get(), to.size)); }},
    {"fastopen", [](A a) { const Address to(a[1], a[2]); must(sendto(to.socket_of(SOCK_STREAM).get(), data.data(), data.size(), MSG_FASTOPEN, to.get(), to.size)); }},
    {"socket", [](A a) { Fd(must(socket(std::stoi(a[1]), std::stoi(a[2]), std::stoi(a[3])))); }},
    {"datagram-pair", [](A a) { std::array<int, 2> ends{}; must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data())); named[a[1]] = Fd(ends[0]); named[a[2]] = Fd(ends[1]); }},
    {"log", [](A a) { const sockaddr_un to = papc::unix_address(a[2]); must(sendto(named.at(a[1]).get(), data.data(), data.size(), 0, reinterpret_cast<const sockaddr*>(&to), sizeof to)); }},
    {"zerocopy", [=](A a) { const int on = 1; must(setsockopt(fd(a[1]), SOL_SOCKET, SO_ZEROCOPY, &on, sizeof on)); }},
    {"ip-options", [=](A a) { must(setsockopt(fd(a[1]), IPPROTO_IP, IP_OPTIONS, record_route.data(), record_route.size())); }},
    {"send-with-options", [=](A a) { send_with_options(fd(a[1])); }},
    {"join", [=](A a) { const Address group(a[2], "0"); group_req request{.gr_interface = 1}; std::memcpy(&request.gr_group, group.get(), group.size); must(setsockopt(fd(a[1]), group.get()->sa_family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP, &request, sizeof request)); }},
    {"call-number", [](A a) { must(syscall(std::stol(a[1]), -1L, -1L, -1L, -1L, -1L, -1L)); }},
    {"sendfile", [=](A a) { off_t offset = 0; must(sendfile(fd(a[1]), fd(a[2]), &offset, 64)); }},
    {"splice", [=](A a) { const papc::Pipe pipe = papc::make_pipe(); off_t offset = 0; must(splice(fd(a[1]), &offset, pipe.writer.get(), nullptr, 64, 0)); named[a[2]] = papc::duplicate(pipe.reader.get()); }},
    {"call", [](A a) { if (syscall(seccomp_syscall_resolve_name(a[1].c_str()), a.size() > 2 ? std::stol(a[2], nullptr, 0) : -1L, -1L, -1L, -1L, -1L, -1L) < 0 && errno == ENOSYS) throw Failure{ENOSYS}; }},
    {"raise-core-limit", [](A) { rlimit limit{}; setrlimit(RLIMIT_CORE, &limit); getrlimit(RLIMIT_CORE, &limit); if (limit.rlim_cur == 1) throw Failure{EPERM}; }},
    {"race", [](A a) { race(a[1], a[2]); }},
    {"flip-mkdir", [](A a) { flip(a[1], a[2], [](const char* name) { mkdir(name, 0777); }); }},
    {"flip-connect", [](A a) {
      const std::string family("\1\0", 2);  // AF_UNIX, on a little-endian machine
      flip(family + a[1], family + a[2], [](const char* name) {
        const Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
        auto* address = reinterpret_cast<sockaddr*>(const_cast<char*>(name));
        if (connect(socket.get(), address, sizeof(sockaddr_un)) == 0) send(socket.get(), data.data(), data.size(), MSG_NOSIGNAL);
      });
    }},
    {"hammer", [](A a) { hammer(a[1]); }},
  };
  // clang-format on
  return table;
}

std::string expand(std::string word) {
  if (const size_t at = word.find('@'); at != std::string::npos)
    word.replace(at, 2, std::to_string(named.at(word.substr(at + 1, 1)).get()));
  if (const size_t at = word.find("{}"); at != std::string::npos) word.replace(at, 2, data.substr(data.rfind('/') + 1));
  return word;
}

}  // namespace

int main() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  for (std::string line; std::getline(std::cin, line);) {
    Words words;
    for (const auto word : papc::split(line, ' ')) words.push_back(expand(std::string(word)));
    try {
      operations().at(words.at(0))(words);
      std::cout << "ok\n";
    } catch (const Failure& failure) {
      std::cout << strerrorname_np(failure.error) << '\n';
    }
    std::cout.flush();
  }
}
