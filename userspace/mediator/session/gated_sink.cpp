#include "mediator/session/gated_sink.h"

namespace papc {

GatedSink::GatedSink(Loop& loop, ErrorBoundary& boundary, LeaseManager& leases, const ConversationKey& conversation,
                     Fd fd, Event::Callback on_drained, StreamOwner* owner)
    : boundary_(boundary),
      leases_(leases),
      conversation_(conversation),
      on_drained_(on_drained),
      sink_(loop, std::move(fd), boundary.wrap(std::move(on_drained)), owner) {}

void GatedSink::write(std::string bytes) {
  if (is_gate_open() || closed()) return sink_.write(std::move(bytes));
  buffered_owned_bytes_ += bytes.size();
  buffer_chunk(std::move(bytes));
}

void GatedSink::lend(std::string_view bytes) {
  if (is_gate_open() || closed()) return sink_.lend(bytes);
  buffer_chunk(bytes);
}

void GatedSink::close() {
  callback_guard_ = {};
  buffered_.clear();
  buffered_owned_bytes_ = 0;
  sink_.close();
}

void GatedSink::buffer_chunk(Chunk chunk) {
  buffered_.push_back(std::move(chunk));
  if (buffered_.size() == 1) flush_when_applied();
}

void GatedSink::flush_when_applied() {
  if (leases_.is_pending(conversation_))
    return leases_.wait_until_applied(conversation_,
                                      callback_guard_.guard(boundary_.wrap([this] { flush_when_applied(); })));
  buffered_owned_bytes_ = 0;
  for (Chunk& chunk : std::exchange(buffered_, {})) {
    if (auto* owned = std::get_if<std::string>(&chunk)) {
      sink_.write(std::move(*owned));
    } else {
      sink_.lend(std::get<std::string_view>(chunk));
    }
  }
  if (!sink_.busy()) on_drained_();
}

}  // namespace papc
