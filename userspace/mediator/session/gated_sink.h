// A Sink that buffers its input while a lease change of its conversation is pending.
//
// Every byte that a session sends to a compartment or its caller goes through one. So content that narrows a lease
// reaches nobody until the kernel enforces that lease on each compartment of the conversation.
#pragma once

#include <variant>

#include "base/stream.h"
#include "mediator/session/error_boundary.h"
#include "mediator/state/lease_manager.h"

namespace papc {

// The methods without a comment are those of Sink.
class GatedSink {
 public:
  // Keeps a reference to `conversation`, which changes when a session joins its project's.
  GatedSink(Loop& loop, ErrorBoundary& boundary, LeaseManager& leases, const ConversationKey& conversation, Fd fd,
            Event::Callback on_drained, StreamOwner* owner);

  void write(std::string bytes);
  void lend(std::string_view bytes);
  bool busy() const { return !buffered_.empty() || sink_.busy(); }
  // Whether it is busy because of its reader, and not only because of a lease.
  bool is_reader_behind() const { return sink_.busy(); }
  size_t owned_bytes() const { return buffered_owned_bytes_ + sink_.owned_bytes(); }
  uint64_t bytes_written() const { return sink_.bytes_written(); }
  bool closed() const { return sink_.closed(); }
  bool reader_has_gone() const { return sink_.reader_has_gone(); }
  void close();
  void widen() const { sink_.widen(); }

 private:
  using Chunk = std::variant<std::string, std::string_view>;

  bool is_gate_open() const { return buffered_.empty() && !leases_.is_pending(conversation_); }
  void buffer_chunk(Chunk chunk);
  void flush_when_applied();

  ErrorBoundary& boundary_;
  LeaseManager& leases_;
  const ConversationKey& conversation_;
  Event::Callback on_drained_;
  Sink sink_;
  std::vector<Chunk> buffered_;
  size_t buffered_owned_bytes_ = 0;
  CallbackGuard callback_guard_;
};

}  // namespace papc
