#include "mcp/line_reader.h"

#include <gmock/gmock.h>

namespace papc::mcp {
namespace {

using testing::ElementsAre;

std::vector<std::string> feed(LineReader& reader, std::string_view bytes, size_t chunk = SIZE_MAX) {
  std::vector<std::string> lines;
  while (!bytes.empty()) {
    const std::span<char> room = reader.room();
    const size_t size = bytes.copy(room.data(), std::min(room.size(), chunk));
    bytes.remove_prefix(size);
    reader.filled(size);
    while (const auto line = reader.next())
      lines.push_back(line->too_long ? "too long: " + line->too_long->id() : std::string(line->text));
  }
  return lines;
}

TEST(LineReader, GivesTheSameLinesHoweverTheyArrive) {
  for (size_t chunk = 1; chunk < 64; ++chunk) {
    LineReader reader(10);
    EXPECT_THAT(feed(reader, "a\r\n\nb\rc\n0123456789\n0123456789a\n{\"text\":\"long\",\"id\":7}\nd\nrest", chunk),
                ElementsAre("a", "", "b\rc", "0123456789", "too long: ", "too long: 7", "d"))
        << chunk;
  }
}

TEST(LineReader, EndsTheLastLineWithTheStream) {
  LineReader reader;
  feed(reader, "a\nrest");
  reader.finish();
  EXPECT_EQ(reader.next().value().wire, "rest\n");
  reader.finish();
  EXPECT_FALSE(reader.next());
}

TEST(LineReader, DoesNotStoreALineOverTheLimit) {
  LineReader reader(100);
  EXPECT_THAT(feed(reader, std::string(1 << 20, 'a') + "\n"), ElementsAre("too long: "));
  EXPECT_FALSE(reader.is_large());
}

TEST(LineReader, ShrinksWithoutLosingAnUnfinishedLine) {
  LineReader reader;
  const std::string large(1 << 20, 'a');
  feed(reader, large);
  reader.shrink();
  EXPECT_TRUE(feed(reader, "\nb").at(0) == large);
  EXPECT_TRUE(reader.is_large());
  reader.shrink();
  EXPECT_FALSE(reader.is_large());
  EXPECT_THAT(feed(reader, "c\n"), ElementsAre("bc"));
}

}  // namespace
}  // namespace papc::mcp
