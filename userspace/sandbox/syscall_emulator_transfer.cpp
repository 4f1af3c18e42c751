// sendfile and splice. From a file to a pipe or a socket, the kernel would queue references to the file's pages, and a
// later write to the file would change what is sent. Init copies those bytes, and leaves other cases to the kernel.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <climits>
#include <csignal>

#include "base/path_fd.h"
#include "sandbox/syscall_emulator.h"

namespace papc {
namespace {

constexpr size_t copy_buffer_bytes = 256 << 10;
// A larger transfer, or one that can wait for a peer, gets a thread.
constexpr size_t max_inline_transfer_bytes = 1 << 20;

struct TransferEnd {
  Fd fd;
  struct stat status{};
  int flags = 0;
  uint64_t offset_address = 0;  // in the caller
  off_t offset = 0;

  TransferEnd(const SeccompNotification& call, int number, uint64_t address) : offset_address(address) {
    if (address != 0) call.read(address, std::as_writable_bytes(std::span(&offset, 1)));
    if (number < 0) throw CallFailure{EBADF};
    fd = call.descriptor(number);
    check_call(fstat(fd.get(), &status));
    flags = static_cast<int>(check_call(fcntl(fd.get(), F_GETFL)));
  }

  off_t* get_offset() { return offset_address != 0 ? &offset : nullptr; }
  off_t get_position() const { return offset_address != 0 ? offset : lseek(fd.get(), 0, SEEK_CUR); }
  bool is_file() const { return S_ISREG(status.st_mode); }
  bool may_wait() const { return !is_file() && (flags & O_NONBLOCK) == 0; }
  void save_offset(const SeccompNotification& call) const {
    if (offset_address != 0) call.write(offset_address, {reinterpret_cast<const char*>(&offset), sizeof offset});
  }
};

// The kernel returns once a pipe is full, so write no more than it has room for.
size_t wait_for_pipe_room(const TransferEnd& output, bool is_nonblocking) {
  pollfd writable{output.fd.get(), POLLOUT, 0};
  if (check_call(poll(&writable, 1, is_nonblocking || !output.may_wait() ? 0 : -1)) == 0) throw CallFailure{EAGAIN};
  int queued_bytes = 0;
  ioctl(output.fd.get(), FIONREAD, &queued_bytes);
  return queued_bytes == 0 ? fcntl(output.fd.get(), F_GETPIPE_SZ) : PIPE_BUF;
}

long copy_from_file(TransferEnd& input, const TransferEnd& output, size_t size, bool is_nonblocking) {
  if (S_ISFIFO(output.status.st_mode)) size = std::min(size, wait_for_pipe_room(output, is_nonblocking));
  const off_t start = input.get_position();
  const size_t buffer_size = std::min(size, copy_buffer_bytes);
  const auto buffer = std::make_unique_for_overwrite<char[]>(buffer_size);
  off_t position = start;
  for (size_t remaining = size; remaining > 0;) {
    const ssize_t read_size = pread(input.fd.get(), buffer.get(), std::min(remaining, buffer_size), position);
    const ssize_t written_size = read_size > 0 ? write(output.fd.get(), buffer.get(), read_size) : read_size;
    if (written_size < 0 && position == start) throw CallFailure{errno};
    position += std::max<ssize_t>(written_size, 0);
    remaining = written_size > 0 && written_size == read_size ? remaining - written_size : 0;
  }
  input.offset = position;
  if (input.offset_address == 0) lseek(input.fd.get(), position, SEEK_SET);
  return position - start;
}

}  // namespace

SyscallEmulator::Outcome SyscallEmulator::transfer(int input_number, uint64_t input_offset, int output_number,
                                                   uint64_t output_offset, size_t size, unsigned flags) {
  const auto input = std::make_shared<TransferEnd>(*call_, input_number, input_offset);
  const auto output = std::make_shared<TransferEnd>(*call_, output_number, output_offset);
  const bool is_splice = call_->number() == SYS_splice;
  const auto call_kernel = [=](size_t byte_count) {
    return check_call(is_splice ? splice(input->fd.get(), input->get_offset(), output->fd.get(), output->get_offset(),
                                         byte_count, flags)
                                : sendfile(output->fd.get(), input->fd.get(), input->get_offset(), byte_count));
  };
  const bool is_copied = input->is_file() && !output->is_file();
  // The kernel checks the descriptors and the offsets.
  if (is_copied && !is_splice && !S_ISFIFO(output->status.st_mode)) call_kernel(0);
  if (is_copied && is_splice && (!S_ISFIFO(output->status.st_mode) || output_offset != 0))
    return {S_ISFIFO(output->status.st_mode) ? -ESPIPE : -EINVAL};
  // What init reads or writes in /proc would be checked against its own credentials.
  for (const auto& end : {input, output}) {
    if (kernel_device(major(end->status.st_dev), minor(end->status.st_dev)) == proc_device_) return {-EINVAL};
  }
  if (const uint64_t max_size = output->is_file() && size > 0 ? call_->read_max_file_size() : RLIM_INFINITY;
      max_size != RLIM_INFINITY) {
    const auto position = static_cast<uint64_t>(output->get_position());
    if (position >= max_size && (!input->is_file() || input->get_position() < input->status.st_size)) {
      call_->send_signal(SIGXFSZ);
      return {-EFBIG};
    }
    if (position < max_size) size = std::min<uint64_t>(size, max_size - position);
  }
  const auto run_transfer = [=, call = call_] {
    try {
      const long result =
          is_copied ? copy_from_file(*input, *output, size, (flags & SPLICE_F_NONBLOCK) != 0) : call_kernel(size);
      for (const auto& end : {input, output}) end->save_offset(*call);
      return result;
    } catch (const CallFailure& failure) {
      if (failure.error == EPIPE) call->send_signal(SIGPIPE);
      throw;
    }
  };
  const bool is_small =
      std::min<uint64_t>(size, input->is_file() ? input->status.st_size : size) <= max_inline_transfer_bytes;
  return is_small && !input->may_wait() && !output->may_wait() ? Outcome{run_transfer()}
                                                               : Outcome{.rest = run_transfer};
}

}  // namespace papc
