#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <fstream>
#include <random>

#include "recorder/debugger/live_debugger.h"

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
  std::string ReadLine(bool /*patient*/) override {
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
  std::optional<RunningKernel> Running() override {
    return RunningKernel{.registers = 20, .shared_address = 1024, .shared_size = 18 * 18 * 4};
  }
  void AddHalt(schema::Stop::Kind /*kind*/, schema::Halt::Builder halt,
               const std::optional<Bytes>& shared_memory) override {
    taken.emplace_back(halt.asReader());
    tiles.push_back(shared_memory.value());
  }

  std::deque<Draft<schema::Halt>> taken;
  std::vector<Bytes> tiles;
};

TEST(LiveDebugger, TakesThreeHitsFromARealTranscriptAndDetaches) {
  const Lines expected = LinesOf("heat-good.commands.txt");
  const auto attach = std::ranges::find_if(
      expected, [](const std::string& line) { return line.find("attach ") != std::string::npos; });
  Lines commands;
  LiveDebugger debugger(std::make_unique<Playback>(LinesOf("heat-good.replies.txt"), commands),
                        {"heat.cu:42"});
  Halts halts;
  debugger.Attach(static_cast<pid_t>(NumbersIn(*attach).back()));
  debugger.Run(halts);
  EXPECT_EQ(commands, expected);
  ASSERT_EQ(halts.taken.size(), 3);

  const schema::Thread::Reader thread = halts.taken[0]->asReader().getThreads()[0];
  const schema::Frame::Reader frame = thread.getFrames()[0];
  EXPECT_EQ(AsText(frame.getFunction()), "relax");
  EXPECT_EQ(frame.getLine(), 42);
  EXPECT_EQ(thread.getRegisters().size(), 20);
  EXPECT_EQ(thread.getPredicates().size(), 7);
  std::map<std::string, std::string> variables;
  for (const schema::Variable::Reader variable : frame.getVariables()) {
    variables[variable.getName()] =
        fmt::format("{} {}", AsText(variable.getType()), AsText(variable.getValue()));
  }
  EXPECT_EQ(variables["size"], "int 512");
  EXPECT_EQ(variables["here"], "const float 1");
  EXPECT_THAT(variables["tile"], HasSubstr("float [18][18] {{"));
  EXPECT_EQ(Load<float>(halts.tiles[0], 19 * sizeof(float)), 1);
}

// The transcript up to the breakpoints, whose last reply is left out, and then `rest`.
Lines Attached(const Lines& rest) {
  Lines replies = LinesOf("heat-good.replies.txt");
  replies.erase(std::ranges::find_if(replies, [](auto& line) { return line.starts_with("13^"); }),
                replies.end());
  replies.insert(replies.end(), rest.begin(), rest.end());
  return replies;
}

TEST(LiveDebugger, ALocationStaysText) {
  for (const auto& [location, command] : std::map<std::string, std::string>{
           {"a \"b\".cu:7", R"(13-break-insert -f --source "a \"b\".cu" --line 7)"},
           {"ns::f", R"(13-break-insert -f --function "ns::f")"},
           {"*$_shell(\"x\")\nquit",
            R"x(13-break-insert -f --function "*$_shell(\"x\")\012quit")x"}}) {
    Lines commands;
    LiveDebugger(std::make_unique<Playback>(Attached({"13^done"}), commands), {location}).Attach(1);
    EXPECT_EQ(commands.back(), command);
  }
}

TEST(LiveDebugger, AnUnhitBreakpointSaysWhy) {
  const auto why = [](const std::string& address, const Lines& stops) {
    Lines replies{R"(13^done,bkpt={number="2",addr=")" + address + "\"}"};
    for (int token = 14; const std::string& stop : stops) {
      replies.insert(replies.end(), {fmt::format("{}^running", token++), "*stopped," + stop});
    }
    Lines commands;
    LiveDebugger debugger(std::make_unique<Playback>(Attached(replies), commands), {"a.cu:1"});
    Halts halts;
    debugger.Attach(1);
    debugger.Run(halts);
    return debugger.breakpoints().at(0).WhyUnhit();
  };
  const std::string exited = R"(reason="exited-normally")";
  EXPECT_THAT(why("<PENDING>", {exited}), HasSubstr("-lineinfo"));
  EXPECT_THAT(why("0x10", {exited}), HasSubstr("no GPU thread reached it"));
  EXPECT_THAT(why("0x10", {R"(reason="breakpoint-hit",bkptno="2")", exited}),
              HasSubstr("only host"));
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

}  // namespace
}  // namespace warptape::debugger
