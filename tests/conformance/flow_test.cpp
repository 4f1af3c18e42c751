#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <format>
#include <fstream>

#include "base/text.h"
#include "flow_case.h"
#include "world.h"

namespace papc::test {
namespace {

struct Run {
  const char* description;
  bool confined;
  const char* source;
  bool is_control;
  const char* first_steps = "";
};

// After these, the portable engine has delegated changes to init, and skips the opens of listed files.
constexpr const char* warm_up_steps = R"(
  repeat 10 store drafts/warm
  unlink drafts/warm
  repeat 260 load shared/file
  cached shared/file
)";

std::string substitute(std::string text, const std::string& name, const std::string& value) {
  for (size_t at = 0; (at = text.find(name, at)) != std::string::npos; at += value.size())
    text.replace(at, name.size(), value);
  return text;
}

bool matches(const std::string& answer, std::string_view wanted) {
  return std::ranges::any_of(split(wanted, '|'), [&](std::string_view one) {
    return one == answer || one == "any" || (one == "refused" && (answer == "EACCES" || answer == "EPERM"));
  });
}

template <typename Condition>
bool eventually(World& world, Condition holds) {
  for (int waits = 0; waits < 200 && !holds(); ++waits) world.observer().serve(50);
  return holds();
}

// Whether a worker has an ignore mark for FAN_OPEN_PERM on the file at `path`.
bool has_ignore_mark(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(stat(path.c_str(), &status), 0) << path;
  const std::string prefix = std::format("fanotify ino:{:x} ", status.st_ino);
  const std::string children = read_file(std::format("/proc/{0}/task/{0}/children", World::daemon().warden()));
  for (const std::string_view pid : split(children, ' ')) {
    std::error_code exited;
    for (const auto& info : std::filesystem::directory_iterator(std::format("/proc/{}/fdinfo", pid), exited)) {
      std::ifstream lines(info.path());
      for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(prefix) && line.contains(" ignored_mask:10000 ")) return true;
      }
    }
  }
  return false;
}

// Steps that the test takes itself. False if `step` is the probe's.
bool take_step(World& world, const std::string& step, const Run& run) {
  const auto words = split(step, ' ');
  const std::string_view verb = words.front();
  Observer& observer = world.observer();
  if (verb == "!") {
    shell(step.substr(1), World::path());
  } else if (verb == "label") {
    if (!run.is_control) EXPECT_EQ(World::daemon().label(), words[1] == "-" ? "" : words[1]) << step;
  } else if (verb.starts_with("visit")) {
    observer.visit({std::string(words[1]), std::string(words[2]), verb == "visit-from-afar", "", "", words.size() < 4},
                   "visitor");
  } else if (verb == "datagram") {
    observer.send_datagram({std::string(words[1]), std::string(words[2]), words.size() > 3}, "visitor");
  } else if (verb.ends_with("cached")) {
    const auto is_expected = [&] {
      return has_ignore_mark(World::path() + "/" + std::string(words[1])) == (verb == "cached");
    };
    if (run.confined && engine() == "portable" && (verb == "cached" || !run.is_control))
      EXPECT_TRUE(eventually(world, is_expected)) << step;
  } else if (verb == "peer-has") {
    EXPECT_TRUE(eventually(world, [&] { return observer.high_bytes().contains(secret); }));
  } else if (verb == "peer-reset") {
    if (!run.is_control) EXPECT_TRUE(eventually(world, [&] { return observer.resets() > 0; }));
  } else {
    return verb == "^";
  }
  return true;
}

void play(const FlowCase& flow, const Run& run) {
  SCOPED_TRACE(run.description);
  World world;
  std::vector<std::string> steps;
  const std::string script = substitute(
      substitute(substitute(std::string(run.first_steps) + flow.script, "$S", run.source), "$W", World::path()), "$T",
      World::tmp_place());
  for (const auto line : split(script, '\n')) {
    if (const size_t start = line.find_first_not_of(' '); start != std::string_view::npos)
      steps.emplace_back(line.substr(start));
  }
  for (const std::string& step : steps) {
    if (step.starts_with('^')) shell(step.substr(1), World::path());
  }

  const auto probe = run.confined ? World::daemon().probe(flow.principal, World::path()) : bare_probe(World::path());
  ASSERT_EQ(probe->ask("stat /"), "ok") << probe->errors();
  for (const std::string& step : steps) {
    if (take_step(world, step, run)) continue;
    const size_t arrow = step.find(" -> ");
    const size_t other = step.find(" else ", arrow);
    const std::string outcome = arrow == std::string::npos ? "ok" : step.substr(0, other).substr(arrow + 4);
    const std::string in_control = other == std::string::npos ? "ok" : step.substr(other + 6);
    const bool as_written = !run.is_control || flow.control == Control::identical || outcome == "any";
    // A refusal comes before the first byte. A mapping's times are written back whenever the kernel likes.
    const bool must_not_change = !run.is_control && arrow != std::string::npos && !matches("ok", outcome);
    const std::string before = must_not_change ? World::lower_files() : "";
    const std::string answer = probe->ask(step.substr(0, arrow));
    EXPECT_TRUE(matches(answer, as_written ? outcome : in_control)) << "`" << step << "` answered " << answer << "\n"
                                                                    << probe->errors();
    if (must_not_change) EXPECT_EQ(World::lower_files(), before) << step;
    world.observer().serve();
  }
  EXPECT_EQ(probe->finish(), 0) << probe->errors();

  // A control and the run under papc share one check, so a control that leaks shows that the check is sensitive enough.
  if (!run.is_control) {
    EXPECT_EQ(world.leak(), "");
  } else if (flow.control == Control::leak || flow.control == Control::route) {
    EXPECT_NE(world.leak(), "") << "the control does not leak, so the case shows nothing";
  }
}

class Flow : public testing::TestWithParam<FlowCase> {};

TEST_P(Flow, Holds) {
  const FlowCase& flow = GetParam();
  play(flow, {"under papc", true, "finance", false});
  if (engine() == "portable" && flow.is_repeated_warm)
    play(flow, {"under papc, on the fast paths", true, "finance", false, warm_up_steps});
  // $PAPC_CONTROLS is "all", "none", or "confined" where another engine's run has the controls with no papc.
  const std::string_view controls = getenv("PAPC_CONTROLS") != nullptr ? getenv("PAPC_CONTROLS") : "all";
  if (controls == "none") return;
  if (controls == "all" || flow.only_engine != nullptr) play(flow, {"control: no papc", false, "finance", true});
  if (flow.control == Control::leak || flow.control == Control::label)
    play(flow, {"control: unlabelled data", true, "plain", true});
}

std::vector<FlowCase> for_this_engine(std::vector<FlowCase> cases) {
  std::erase_if(cases,
                [](const FlowCase& flow) { return flow.only_engine != nullptr && flow.only_engine != engine(); });
  return cases;
}

// The warm-up needs shared/file to have one name.
std::vector<FlowCase> repeat_warm(std::vector<FlowCase> cases) {
  for (FlowCase& flow : cases) flow.is_repeated_warm = !std::string_view(flow.script).contains("^ ln shared/file");
  return cases;
}

std::string name_of(const testing::TestParamInfo<FlowCase>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(Files, Flow, testing::ValuesIn(repeat_warm(for_this_engine(file_cases()))), name_of);
INSTANTIATE_TEST_SUITE_P(FastPaths, Flow, testing::ValuesIn(for_this_engine(list_fast_path_cases())), name_of);
INSTANTIATE_TEST_SUITE_P(Network, Flow, testing::ValuesIn(for_this_engine(network_cases())), name_of);

}  // namespace
}  // namespace papc::test
