#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <fstream>
#include <random>
#include <regex>

#include "recorder/debugger/breakpoint_run.h"
#include "recorder/debugger/halt_reader.h"
#include "recorder/debugger/reminder.h"
#include "recorder/debugger/variables.h"

namespace warptape::debugger {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Lines = std::deque<std::string>;

Lines LinesOf(const std::string& name) {
  std::ifstream file(WARPTAPE_SOURCE_DIR "/samples/tapes/" + name);
  Lines lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// Gives gdb's side of a conversation, and keeps ours.
class Playback : public Transport {
 public:
  Playback(Lines replies, Lines& commands) : replies_(std::move(replies)), commands_(commands) {}

  void WriteLine(const std::string& line) override { commands_.push_back(line); }
  std::string ReadLine(const Wait& /*wait*/) override {
    if (replies_.empty()) throw Error(ErrorKind::kSystem, "the transcript has ended");
    std::string line = std::move(replies_.front());
    replies_.pop_front();
    return line;
  }

 private:
  Lines replies_;
  Lines& commands_;
};

class Halts : public Recording {
 public:
  explicit Halts(Site site) : site_(std::move(site)) {}

  std::set<Site> SitesOf(std::size_t /*breakpoint*/) override { return {site_}; }
  std::optional<std::uint64_t> LaunchFor(std::size_t /*breakpoint*/) override {
    return taken.size();
  }
  void Add(Sighting sighting, Gdb& /*gdb*/) override { taken.push_back(std::move(sighting)); }

  std::vector<Sighting> taken;

 private:
  Site site_;
};

// Sets a replay's one breakpoint.
Lines CommandsFor(const Breakpoint& breakpoint, const Site& site, const Lines& replies,
                  Progress& progress) {
  Lines commands;
  Gdb gdb(std::make_unique<Playback>(replies, commands));
  Halts halts(site);
  const BreakpointRun run(gdb, 0, {&breakpoint, 1}, {&progress, 1}, halts);
  return commands;
}

TEST(BreakpointRun, ARealConversationGivesAHaltInEachLaunch) {
  Lines commands;
  Gdb gdb(std::make_unique<Playback>(LinesOf("heat-good.replies.txt"), commands));
  gdb.Attach(1);
  Halts halts({"heat.cu", 42});
  const Breakpoint breakpoint{};
  Progress progress;
  EXPECT_EQ(BreakpointRun(gdb, 1, {&breakpoint, 1}, {&progress, 1}, halts).Run(),
            BreakpointRun::End::kDetached);
  // Process numbers differ.
  const auto bare = [](Lines lines) {
    const std::regex numbered(R"(attach \d+|/proc/\d+/fd/\d+)");
    for (std::string& line : lines) line = std::regex_replace(line, numbered, "");
    return lines;
  };
  EXPECT_EQ(bare(commands), bare(LinesOf("heat-good.commands.txt")));
  ASSERT_EQ(halts.taken.size(), 3);
  EXPECT_EQ(halts.taken[2].threads.at(0).frames.at(0).line, 42);
}

// Runs a replay whose one breakpoint has no place, up to that stop.
BreakpointRun::End RunReplayTo(const std::string& stop, Lines& commands) {
  Gdb gdb(std::make_unique<Playback>(Lines{"1^done", "2^running", stop}, commands));
  Halts halts({"a.cu", 7});
  const Breakpoint breakpoint{};
  Progress progress;
  return BreakpointRun(gdb, 0, {&breakpoint, 1}, {&progress, 1}, halts).Run();
}

TEST(BreakpointRun, AReplayIsRunToItsEndAndNeverDetached) {
  Lines commands;
  EXPECT_EQ(RunReplayTo(R"(*stopped,reason="exited-normally")", commands),
            BreakpointRun::End::kExited);
  EXPECT_EQ(commands.back(), "2-exec-continue");
}

TEST(BreakpointRun, AStopWithoutAReasonMeansThatHitsWereLost) {
  Lines commands;
  EXPECT_THAT([&] { RunReplayTo(R"(*stopped,frame={func="poll"},thread-id="3")", commands); },
              ThrowsMessage<Error>(HasSubstr("without its breakpoints")));
}

TEST(BreakpointRun, ALocationStaysText) {
  for (const auto& [site, command] : std::map<Site, std::string>{
           {{"a \"b\".cu", 7}, R"(1-break-insert --source "a \"b\".cu" --line 7)"},
           {{"*$_shell(\"x\")\nquit"},
            R"x(1-break-insert --function "*$_shell(\"x\")\012quit")x"}}) {
    Progress progress;
    EXPECT_THAT(CommandsFor({}, site, {"1^done"}, progress), ElementsAre(command));
  }
}

TEST(BreakpointRun, AConditionIsSetAtTheAddressAndItsRefusalIsKept) {
  Progress progress;
  const Lines commands =
      CommandsFor({.condition = "nosuch == \"2\""}, {"a.cu", 7},
                  {R"(1^done,bkpt={number="4",addr="0x00007f24677ad900"})", "2^done",
                   R"(~"_Z1fv + 2560 in section .text._Z1fv of /tmp/elf.o\n")", "3^done",
                   R"(&"No symbol \"nosuch\" in current context.\n")", "4^done"},
                  progress);
  EXPECT_EQ(commands.at(1), "2-break-delete 4");
  EXPECT_EQ(commands.back(), R"(4-break-insert -c "nosuch == \"2\"" *0x7f24677ad900)");
  EXPECT_EQ(progress.refusal, "No symbol \"nosuch\" in current context");
  EXPECT_FALSE(progress.was_set);
}

TEST(HaltReader, AKernelWithoutAShapeStillGivesItsWarps) {
  Lines replies{R"(1^done,table={body=[row={kernel="1"}]})", R"(2^done,table={body=[row={}]})"};
  for (int token = 3; token < 9; ++token) replies.push_back(std::to_string(token) + "^error");
  Lines commands;
  Gdb gdb(std::make_unique<Playback>(replies, commands));
  const MiValue stop = ParseMiLine(R"(*stopped,CudaFocus={kernel="1"})").value_or(MiRecord()).value;
  EXPECT_EQ(SeeBreakpoint(gdb, stop, {}, /*with_host=*/false).warps.size(), 1);
}

TEST(Variables, AValueIsSplitIntoItsMembers) {
  using Trust = schema::Variable::Trust;
  const Variable value = ParseValue(
      "p", R"(@0x7f: {<Base<int, 2>> = {id = 1}, name = "a, \"b = }", c = 44 ',', cell = {0, )"
           "<optimized out>, 7...}}");
  ASSERT_EQ(value.members.size(), 4);
  EXPECT_EQ(value.members[0].members.at(0).name, "id");
  EXPECT_EQ(value.members[1].value, R"("a, \"b = }")");
  EXPECT_EQ(value.members[2].value, "44 ','");
  const std::vector<Variable>& cell = value.members[3].members;
  EXPECT_EQ(cell.at(1).trust, Trust::OPTIMISED_OUT);
  EXPECT_EQ(cell.at(2).name + cell.at(2).value, "[2]7");
  EXPECT_EQ(ParseValue("x", "(cached) 3").trust, Trust::CACHED);
  EXPECT_EQ(ParseValue("x", "(possibly) 3").trust, Trust::EXTRAPOLATED);
  EXPECT_EQ(ParseValue("x", std::string(500, '{') + std::string(500, '}')).members.size(), 1);
}

TEST(Gdb, ARefusalCarriesGdbsOwnMessage) {
  Lines commands;
  Gdb gdb(std::make_unique<Playback>(
      Lines{"stray output", "(gdb) ", R"(1^error,msg="ptrace: Operation not permitted.")"},
      commands));
  EXPECT_THAT([&] { gdb.Run("-x"); }, ThrowsMessage<Error>(HasSubstr("cuda-gdb: ptrace")));
}

TEST(Mi, AnyTextSurvivesQuotingAndParsing) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text(random() % 12, ' ');
    for (char& c : text)
      c = random() % 2 == 0 ? static_cast<char>(random()) : "\"\\017\n,{"[random() % 8];
    const std::string line = fmt::format("7^done,a=[{{b={}}}]", MiQuote(text));
    EXPECT_EQ(line.find('\n'), std::string::npos);
    EXPECT_EQ(ParseMiLine(line).value().value["a"].parts.at(0)["b"].text, text);
  }
}

TEST(Mi, ARealRecordThatIsCutAnywhereStillSaysWhatItIs) {
  const Lines replies = LinesOf("heat-good.replies.txt");
  const std::string stop =
      *std::ranges::find_if(replies, [](auto& line) { return line.starts_with("*stopped,Cuda"); });
  for (std::size_t size = std::strlen("*stopped"); size <= stop.size(); ++size) {
    EXPECT_EQ(ParseMiLine(stop.substr(0, size)).value().value.name, "stopped");
  }
  EXPECT_TRUE(ParseMiLine("^done,a=" + std::string(100'000, '[')).value().value.parts.empty());
  EXPECT_THAT(NumbersIn("(1,20,3)"), ElementsAre(1, 20, 3));
}

TEST(Reminder, SignalsEverLessOftenAndTellsAStuckGpuByTheTimeOfTheAnswer) {
  using Answer = Reminder::Answer;
  static std::atomic<int> signals;
  signal(SIGWINCH, [](int) { ++signals; });
  const auto at = [](int second) {
    return Reminder::Clock::time_point(std::chrono::seconds(second));
  };
  Reminder reminder(at(0));
  std::vector<int> moments;
  for (int second = 0; second < 100; ++second) {
    reminder.Tick(getpid(), at(second));
    if (reminder.Take(at(second + 1)) == Answer::kInTime) moments.push_back(second);
  }
  EXPECT_THAT(moments, ElementsAre(3, 9, 21, 45, 69, 93));
  EXPECT_EQ(signals, 6);
  reminder.Tick(getpid(), at(200));
  EXPECT_EQ(reminder.Take(at(211)), Answer::kGpuStuck);
  EXPECT_EQ(reminder.Take(at(212)), Answer::kNotOurs);
}

}  // namespace
}  // namespace warptape::debugger
