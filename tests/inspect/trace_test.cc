#include "inspect/trace.h"

#include <gmock/gmock.h>

#include "inspect/code_files.h"
#include "inspect/kernel_times.h"
#include "tests/inspect/program.h"

namespace warptape::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

void TimedCall(Program& program, const std::string& name, std::uint64_t start,
               std::uint64_t duration, schema::Timing::Clock clock = schema::Timing::Clock::CUPTI) {
  program.Call(name, {});
  Draft<schema::Timing> timing;
  timing->setOperation(program.writer().counts().operations - 1);
  timing->setStart(1'700'000'000'000'000'000 + start);
  timing->setDuration(duration);
  timing->setSource(clock);
  program.writer().Add(timing->asReader());
}

// With no name, it ends the range.
void MarkRange(Program& program, std::uint64_t range, const char* name = nullptr) {
  Draft<schema::Event> event;
  event->initMark().setRange(range);
  name != nullptr ? event->getMark().setBegin(name) : event->getMark().setEnd();
  program.writer().Add(event->asReader());
}

std::vector<std::string> Drawn(const Trace& trace) {
  std::vector<std::string> lines;
  for (const Trace::Track& track : trace.tracks) {
    lines.push_back(track.name + ":");
    for (const Trace::Slice& slice : track.slices) {
      lines.back() += fmt::format(" {} {}-{}", trace.names[slice.name], slice.start, slice.end);
    }
  }
  return lines;
}

using Timings = Recordings;

TEST_F(Timings, KernelsAreCountedAndTimedWithoutRefusedLaunches) {
  level = schema::Level::TRACE;
  const KernelTimes times = TimeKernels(Tape(Record(0, [](Program& program) {
    for (const std::uint64_t duration : {10, 70, 20, 30}) TimedCall(program, "often", 0, duration);
    TimedCall(program, "long", 0, 500);
    program.Call("often", {});
    program.Call("untimed", {});
    program.Memset(program.Zeros(8), 1);
    program.edit_operation = [](schema::Operation::Builder operation) { operation.setError(1); };
    program.Call("long", {});
  })));
  EXPECT_THAT(times.kernels, ElementsAre(FieldsAre("long", 1, 1, 500, 500, 500, 500),
                                         FieldsAre("often", 5, 4, 130, 10, 25, 70),
                                         FieldsAre("untimed", 1, 0, 0, 0, 0, 0)));
  EXPECT_THAT(times.distortions, IsEmpty());
}

TEST_F(Timings, SnapshotsAndTheAgentsClockAreDistortions) {
  const auto distortions = [&](schema::Timing::Clock clock) {
    const Tape tape(Record(0, [&](Program& program) { TimedCall(program, "k", 0, 1, clock); }));
    return TimeKernels(tape).distortions;
  };
  level = schema::Level::FINGERPRINT;
  EXPECT_THAT(distortions(schema::Timing::Clock::CUPTI), ElementsAre(HasSubstr("snapshots")));
  level = schema::Level::TRACE;
  EXPECT_THAT(distortions(schema::Timing::Clock::AGENT), ElementsAre(HasSubstr("--live")));
}

TEST_F(Timings, ATraceNestsRangesAndGivesWhatOverlapsATrackOfItsOwn) {
  const Trace trace = TraceOf(Tape(Record(0, [](Program& program) {
    const BufferId buffer = program.Zeros(100);
    MarkRange(program, 1, "outer");
    MarkRange(program, 2, "inner");
    TimedCall(program, "a", 5, 10);
    MarkRange(program, 2);
    MarkRange(program, 3, "empty");
    MarkRange(program, 3);
    MarkRange(program, 4, "unended");
    TimedCall(program, "early", 12, 8);
    MarkRange(program, 1);
    program.Call("untimed", {});
    program.Free(buffer);
    program.UseStream(2);
    TimedCall(program, "b", 18, 12);
  })));
  EXPECT_THAT(Drawn(trace),
              ElementsAre("NVTX: outer 0-15 inner 0-10", "NVTX (2): unended 7-25",
                          "stream 1: a 0-10", "stream 1 (2): early 7-15", "stream 2: b 13-25"));
  EXPECT_EQ(trace.tracks.back().slices.front().stop, StopId{3});
  EXPECT_THAT(trace.memory, ElementsAre(FieldsAre(0, 100), FieldsAre(13, 0)));
  EXPECT_EQ(trace.untimed, 1U);
}

TEST_F(Timings, ATapeWithoutAnyGivesNoTraceAndSaysWhy) {
  const Tape tape(Record(0, [](Program& program) {
    program.Call("k", {});
    program.writer().AddGap(schema::Gap::Subject::TIMING, "there is no libcupti");
  }));
  EXPECT_THAT([&] { return TraceOf(tape); }, ThrowsMessage<Error>(HasSubstr("no libcupti")));
}

using CallSites = Recordings;

TEST_F(CallSites, ATimelineKnowsTheRangesThatAWalkOverTheTapeFinds) {
  const Tape tape(Record(0, [](Program& program) {
    std::mt19937_64 random(1);
    for (std::uint64_t range = 1; range <= 100; ++range) {
      MarkRange(program, range, std::to_string(range).c_str());
      if (random() % 2 == 0) program.Call("k", {});
      MarkRange(program, range - (random() % std::min<std::uint64_t>(range, 4)));
    }
  }));
  const Timeline run(tape);
  for (std::uint64_t i = 0; i < run.end(); ++i) {
    const CallSite walked = SiteOf(tape, OperationId{i});
    ASSERT_FALSE(walked.ranges.empty());
    ASSERT_EQ(SiteOf(run, OperationId{i}).ranges, walked.ranges);
  }
}

using CodeFiles = Recordings;

TEST_F(CodeFiles, AModuleIsChosenByStopOrNameAndKeepsItsForm) {
  const Tape tape(Record(0, [](Program& program) {
    for (const auto kind : {schema::Module::Kind::CUBIN, schema::Module::Kind::PTX}) {
      Draft<schema::Definition> definition;
      definition->initModule().setId(++program.module);
      definition->getModule().setKind(kind);
      program.writer().StoreBlob(BytesOf("code"), definition->getModule().initImage());
      program.writer().Define(*definition);
      program.Call(fmt::format("void ns::k{}<int>()", program.module), {});
    }
  }));
  const auto cubin = ChooseModule(tape, StopId{0}, {});
  const auto ptx = ChooseModule(tape, {}, "k2");
  EXPECT_EQ(AsText(CubinOf(tape, cubin)), AsText(BytesOf("code")));
  EXPECT_EQ(AsText(PtxOf(tape, ptx)), "code");
  EXPECT_THAT([&] { return CubinOf(tape, ptx); }, ThrowsMessage<Error>(HasSubstr(".ptx")));
  EXPECT_THAT([&] { return PtxOf(tape, cubin); }, ThrowsMessage<Error>(HasSubstr(".cubin")));
  EXPECT_THAT([&] { return ChooseModule(tape, {}, {}); },
              ThrowsMessage<Error>(HasSubstr("2 modules")));
}

}  // namespace
}  // namespace warptape::testing
