// An input's first byte chooses what to ask of cuda-gdb, and the rest is all that it answers.
#include "formats/ptx.h"
#include "recorder/debugger/breakpoint_run.h"
#include "recorder/debugger/halt_reader.h"
#include "recorder/debugger/nested_launches.h"
#include "recorder/debugger/variables.h"
#include "tests/fuzz/input.h"

namespace warptape::debugger {
namespace {

// Each result answers the last command, so that a mutation can add or drop commands.
class Answers : public Transport {
 public:
  explicit Answers(std::string_view text) : lines_(LinesOf(text)) {}

  void WriteLine(const std::string& line) override { token_ = line.substr(0, line.find('-')); }
  std::string ReadLine(const Wait& /*wait*/) override {
    if (next_ == lines_.size()) throw Error(ErrorKind::kSystem, "cuda-gdb has gone");
    const std::string_view line = lines_[next_++];
    return (line.starts_with('^') ? token_ : "").append(line);
  }

 private:
  std::vector<std::string_view> lines_;
  std::size_t next_ = 0;
  std::string token_;
};

class AnyLaunch : public Recording {
 public:
  std::set<Site> SitesOf(std::size_t /*breakpoint*/) override { return {{"heat.cu", 42}}; }
  std::optional<std::uint64_t> LaunchFor(std::size_t /*breakpoint*/) override { return halts_; }
  void Add(Sighting /*sighting*/, Gdb& /*gdb*/) override { ++halts_; }

 private:
  std::uint64_t halts_ = 0;
};

void HearAnyGdb(ByteView bytes) {
  const auto choice = Load<std::uint8_t>(bytes);
  const std::string_view text = AsText(bytes.subspan(1));
  Gdb gdb(std::make_unique<Answers>(text));
  const Breakpoint breakpoint{.on_host = (choice & 8) != 0,
                              .condition = (choice & 16) != 0 ? "i == 1" : "",
                              .threads = static_cast<Breakpoint::Threads>((choice >> 5) & 3),
                              .steps = choice / 128U};
  Progress progress;
  AnyLaunch recording;
  ResidentKernel kernel;
  std::vector<NestedLaunch> nested;
  switch (choice % 8) {
    case 0:
      return void(BreakpointRun(gdb, 1, {&breakpoint, 1}, {&progress, 1}, recording).Run());
    case 1:
      return void(SeeFault(gdb, gdb.WaitForStop(), breakpoint.on_host));
    case 2:
      return void(SeeWhereItIs(gdb, kernel));
    case 3:
      return void(FollowNestedLaunches(gdb, "replayer", "", 8, nested));
    case 4:
      return void(ParseValue("value", text));
    default:
      return void(SeeBreakpoint(gdb, gdb.WaitForStop(), breakpoint, breakpoint.on_host));
  }
}

}  // namespace
}  // namespace warptape::debugger

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return warptape::testing::Fuzz(data, size, warptape::debugger::HearAnyGdb);
}
