// Measures item detection and screening on real text, and lists what they find in it: all of that is false.
//   detect_bench [--items COUNT] FILE_OR_DIRECTORY...
// Each file becomes one tool result. Times are the thread's processor time, the best of several rounds.
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "base/fd.h"
#include "base/text.h"
#include "mediation/detector.h"
#include "mediation/screen.h"

namespace papc {
namespace {

using Messages = std::vector<std::string>;

// Amounts, names, ids, keys, addresses and phrases in equal parts, and three patterns.
std::vector<Item> plausible_items(size_t count) {
  std::mt19937 random(1);
  const auto draw = [&](std::string_view from, size_t size) {
    std::string text;
    while (text.size() < size) text += from[random() % from.size()];
    return text;
  };
  const auto digits = [&](size_t size) { return draw("123456789", 1) + draw("0123456789", size - 1); };
  const auto word = [&] {
    std::string text = draw("BCDFGHKLMNPRSTVW", 1);
    for (size_t left = 3 + random() % 2; left > 0; --left) text += draw("aeiou", 1) + draw("bcdfghklmnprstvw", 1);
    return text;
  };
  const std::vector<std::function<std::string()>> kinds = {
      [&] { return digits(1 + random() % 3) + "," + digits(3) + "," + digits(3); },
      [&] { return word() + " " + word(); },
      [&] { return draw("ABCDEFGHKMNP", 3) + "-" + digits(6); },
      [&] { return "sk_" + draw("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", 32); },
      [&] { return word() + "@" + word() + ".example"; },
      [&] { return "Project " + word() + " is delayed"; },
  };
  std::vector<Item> items = {{.pattern = R"(\bAKIA[0-9A-Z]{16}\b)"},
                             {.pattern = R"(\bCUST-\d{6}\b)"},
                             {.pattern = R"(\bghp_[0-9A-Za-z]{36}\b)"},
                             {.values = {"742,000", "Müller-Lüdenscheidt", "Проект Сокол", "極秘計画"}}};
  while (items.size() < count) items.push_back({.values = {kinds[items.size() % kinds.size()]()}});
  return items;
}

template <typename Work>
double seconds_for(Work work, int rounds = 5) {
  double best = 1e9;
  while (rounds-- > 0) {
    const clock_t start = clock();
    work();
    best = std::min(best, static_cast<double>(clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

std::string result_with(const std::string& text) {
  const nlohmann::json part = {{"type", "text"}, {"text", text}};
  const nlohmann::json message = {{"jsonrpc", "2.0"}, {"id", 1}, {"result", {{"content", {part}}}}};
  return message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void measure(const char* name, const Messages& messages, const Detector& detector, const Screen& screen) {
  if (messages.empty()) return;
  double bytes = 0;
  size_t findings = 0;
  size_t passages = 0;
  const auto show = [](const char* kind, std::string_view text) {
    fmt::print("  {}: {}\n", kind, printable(text.substr(0, 160)));
  };
  for (const std::string& message : messages) {
    bytes += static_cast<double>(message.size());
    for (const Finding& finding : detector.find(message)) {
      if (++findings <= 10) show("item", finding.span.of(message));
    }
    for (const Passage& passage : screen.find(message).passages) {
      if (++passages <= 10) show("passage", passage.span.of(message));
    }
  }
  const auto rate = [&](const auto& finder) {
    return bytes / 1e9 / seconds_for([&] {
             for (const std::string& message : messages) finder.find(message);
           });
  };
  fmt::print("{}: {} messages, {:.1f} MB. Items: {:.2f} GB/s, {} found. Screen: {:.2f} GB/s, {} found\n", name,
             messages.size(), bytes / 1e6, rate(detector), findings, rate(screen), passages);
}

void measure_small(const Detector& detector) {
  constexpr int calls = 100'000;
  for (const std::string_view message :
       {"{}",
        R"({"jsonrpc":"2.0","id":17,"method":"tools/call","params":{"name":"read","arguments":{"path":"/a/b"}}})"}) {
    const double seconds = seconds_for([&] {
      for (int call = 0; call < calls; ++call) detector.find(message);
    });
    fmt::print("a message of {} bytes: {:.0f} ns\n", message.size(), seconds / calls * 1e9);
  }
}

void measure_hostile(const Detector& detector) {
  for (const std::string_view unit : {"742,000 x ", "11,", "1\n111 ", "\\", " ", "\u200b", "㌀", ";base64,QUFB", "a"}) {
    fmt::print("{:?} repeated:", printable(unit));
    for (const size_t size : {size_t{1} << 20, size_t{4} << 20}) {
      std::string text;
      while (text.size() < size) text += unit;
      const std::string message = result_with(text);
      fmt::print(" {:.0f} ms for {} MiB;", seconds_for([&] { detector.find(message); }, 1) * 1e3, size >> 20);
    }
    fmt::print("\n");
  }
}

void run(std::vector<std::string> arguments) {
  size_t count = 10'000;
  if (arguments.size() >= 2 && arguments[0] == "--items") {
    count = to_number(arguments[1]);
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  const std::vector<Item> items = plausible_items(count);
  const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd) / 1e6; };
  const double heap_before = heap();
  std::optional<Detector> detector;
  const double start_up = seconds_for([&] { detector.emplace(items); }, 1);
  fmt::print("{} items: {:.2f} s to compile, {:.1f} MB\n", items.size(), start_up, heap() - heap_before);
  std::optional<Screen> screen;
  fmt::print("default patterns: {:.2f} s to compile\n", seconds_for([&] { screen.emplace(Risk()); }, 1));

  Messages ascii;
  Messages others;
  const auto add = [&](const std::filesystem::path& path) {
    if (!std::filesystem::is_regular_file(path)) return;
    const std::string text = read_file(path);
    if (text.contains('\0')) return;
    const size_t high = std::ranges::count_if(text, [](char byte) { return (byte & 0x80) != 0; });
    (high * 10 > text.size() ? others : ascii).push_back(result_with(text));
  };
  for (const std::string& argument : arguments) {
    add(argument);
    if (!std::filesystem::is_directory(argument)) continue;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(argument)) add(entry);
  }
  measure("mostly ASCII", ascii, *detector, *screen);
  measure("over 10% non-ASCII", others, *detector, *screen);
  measure_small(*detector);
  measure_hostile(*detector);
}

}  // namespace
}  // namespace papc

int main(int count, char** arguments) { papc::run({arguments + 1, arguments + count}); }
