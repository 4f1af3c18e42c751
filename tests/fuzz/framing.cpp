// However a stream is cut into reads, its lines are the same, and a line over the limit costs only itself.
#include <algorithm>

#include "fuzz.h"
#include "mcp/line_reader.h"

using namespace papc;
using fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input{fuzz::as_text(data, size)};
  const size_t limit = 1 + input.number(3) % (1 << 18);
  const size_t longest_read = 1 + input.number(3) % (1 << 17);
  std::string stream;
  while (!input.rest.empty() && stream.size() < 1 << 18) {
    stream += input.text();
    if (const auto run = input.number(); run > 240) stream.append((run - 240) * size_t{8191}, 'x');
  }
  const std::string whole = stream.empty() || stream.ends_with('\n') ? stream : stream + "\n";

  mcp::LineReader reader(limit);
  std::string_view expected = whole;
  const auto take_lines = [&] {
    while (const auto line = reader.next()) {
      require(!expected.empty(), "no line is invented");
      const std::string_view wire = expected.substr(0, expected.find('\n') + 1);
      expected.remove_prefix(wire.size());
      require(line->too_long.has_value() == (wire.size() - 1 > limit), "just the lines over the limit are refused");
      if (line->too_long) {
        mcp::Salvage at_once;
        at_once.feed(wire);
        require(line->too_long->id() == at_once.id(), "a refused line's id does not depend on the reads");
      } else {
        require(line->wire == wire, "a line has the bytes that were sent");
        require(line->text == wire.substr(0, wire.size() - (wire.ends_with("\r\n") ? 2 : 1)), "only its end is cut");
        [[maybe_unused]] const volatile char padding = *(line->text.data() + line->text.size() + mcp::line_padding - 1);
      }
    }
  };
  for (size_t at = 0, reads = 0; at < stream.size(); ++reads) {
    const std::span<char> room = reader.room();
    const size_t count = stream.copy(room.data(), std::min(room.size(), longest_read + reads), at);
    require(count > 0, "there is always room");
    reader.filled(count);
    at += count;
    take_lines();
    if (reads % 3 == 0) reader.shrink();
  }
  reader.finish();
  take_lines();
  require(expected.empty(), "no line is lost");
  return 0;
}
