// All of a replay that needs no GPU: what is refused, the verdicts, and the sanitizer's log.
#include <gmock/gmock.h>

#include <random>

#include "inspect/diff/replayed.h"
#include "replay/obstacles.h"
#include "replay/other_code.h"
#include "replay/sanitizer.h"
#include "replay/stage/relocations.h"
#include "replay/survey.h"
#include "tests/inspect/program.h"

namespace warptape::replay {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;
using testing::Program;
using ::testing::ThrowsMessage;

constexpr std::size_t kCount = 1000;

class Replays : public testing::Recordings {
 public:
  // Why the last operation of that run cannot be replayed.
  std::optional<std::string> Obstacle(const testing::Play& play) {
    const Tape tape(Record(0, play));
    Cursor cursor(tape);
    cursor.MoveTo(OperationId{tape.counts().operations - 1});
    return Obstacles().Find(cursor);
  }

  // Run 0 is the recorded one. Each of the others starts from zeros too, unless `start` is given.
  Variation Vary(std::size_t runs,
                 const std::function<double(std::size_t run, std::size_t i)>& value,
                 float start = 0) {
    const auto play = [&](std::size_t first, std::size_t last) {
      return [=](Program& program) {
        const BufferId data = program.Allocate(0x7f00'0000'0000, Bytes(4 * kCount));
        for (std::size_t run = first; run <= last; ++run) {
          const std::vector<float> before(kCount, run == 0 ? 0 : start);
          program.CopyFromHost(data, 0, std::as_bytes(std::span(before)));
          program.Write<float>(data, kCount, [&](std::size_t i) { return value(run, i); });
          program.Call("sum(float*)", {program.Address(data)});
        }
      };
    };
    const Tape recorded(Record(0, play(0, 0)));
    const Tape replayed(Record(1, play(1, runs)));
    const Timeline a(recorded);
    const Timeline b(replayed);
    ReplayComparison comparison({&a, &b}, std::vector<StepIndex>(runs, 1), /*copies=*/false, rules);
    return comparison.Vary(comparison.pairs());
  }
};

void LaunchOnce(Program& program) { program.Fill(program.Zeros(64), 1); }

TEST_F(Replays, ATapeWithoutContentsIsRefused) {
  level = schema::Level::FINGERPRINT;
  EXPECT_THAT(Obstacle(LaunchOnce), Optional(HasSubstr("--level full")));
}

TEST_F(Replays, AKernelWithoutItsCodeIsRefused) {
  EXPECT_THAT(Obstacle(LaunchOnce), Optional(HasSubstr("machine code")));
}

TEST_F(Replays, ACollectiveIsRefused) {
  EXPECT_THAT(Obstacle([](Program& program) { program.Call("ncclDevKernel_AllReduce", {}); }),
              Optional(HasSubstr("collective")));
}

TEST_F(Replays, ALaunchThatOverlappedOrFollowedUnsweptWorkIsRefused) {
  const auto edited = [&](const std::function<void(schema::Stop::Builder)>& edit) {
    return Obstacle([&](Program& program) {
      program.edit_stop = edit;
      LaunchOnce(program);
    });
  };
  EXPECT_THAT(edited([](auto stop) { stop.initOverlapped(1); }), Optional(HasSubstr("same time")));
  EXPECT_THAT(edited([](auto stop) { stop.setSpan(2); }), Optional(HasSubstr("before it")));
}

TEST_F(Replays, ALaunchWhoseStopFollowsAnotherLaunchIsRefused) {
  const Tape tape(Record(0, [](Program& program) {
    program.edit_operation = [&](schema::Operation::Builder operation) {
      Draft<schema::Event> earlier;
      earlier->setOperation(operation);
      program.writer().Add(earlier->asReader());
    };
    program.edit_stop = [](schema::Stop::Builder stop) { stop.setOperationsBack(1); };
    LaunchOnce(program);
  }));
  Cursor cursor(tape);
  cursor.MoveTo(OperationId{0});
  EXPECT_THAT(Obstacles().Find(cursor), Optional(HasSubstr("same time")));
}

TEST_F(Replays, ARangeNeedsEveryBufferThatLivesInItAndNamesTheStopInItsWay) {
  const Tape tape(Record(0, [](Program& program) {
    const BufferId early = program.Zeros(100);
    program.Memset(early, 1);
    program.Free(early);
    program.Memset(program.Zeros(200), 2);
    program.Memset(program.Zeros(300), 3);
    LaunchOnce(program);
  }));
  const auto range = [](std::uint64_t last) {
    return Script::Range(OperationId{1}, OperationId{last});
  };
  EXPECT_THAT(Survey(tape, range(2)).addresses,
              ::testing::ElementsAre(::testing::Field(&Span::size, 200),
                                     ::testing::Field(&Span::size, 300)));
  EXPECT_THAT([&] { Survey(tape, range(3)); }, ThrowsMessage<Error>(HasSubstr("at stop 3")));
}

TEST_F(Replays, AFaultOnlyInTheReplayNamesThePointerThatLeadsNowhere) {
  const Tape tape(Record(0, [](Program& program) {
    const std::uint64_t data = program.Address(program.Zeros(64));
    program.Call("copy(float*, float*, float*)", {data, data + 64, 0x5555'0000'1000});
  }));
  Cursor cursor(tape);
  cursor.MoveTo(OperationId{0});
  EXPECT_THAT(WhyOnlyTheReplayFaults(cursor), HasSubstr("arg2 holds 0x555500001000"));
}

TEST_F(Replays, EqualRunsAreBitStableAndMayStillDifferFromTheRecording) {
  const Variation same = Vary(5, [](auto, auto i) { return Program::Ramp(i); });
  EXPECT_EQ(std::tuple(same.kind, same.recorded, same.runs, same.results),
            std::tuple(Variation::Kind::kBitStable, Variation::Recorded::kIdentical, 5, 1));
  const Variation other =
      Vary(5, [](auto run, auto i) { return Program::Ramp(i) + (run == 0 && i == 7); });
  EXPECT_EQ(std::pair(other.kind, other.recorded),
            std::pair(Variation::Kind::kBitStable, Variation::Recorded::kOutside));
}

TEST_F(Replays, LowBitsAreRoundingAndTheRecordedResultMustLieAmongThem) {
  const auto noisy = [](double recorded_error) {
    return [=](std::size_t run, std::size_t i) {
      return Program::Ramp(i) + (run == 0 ? recorded_error : 3e-7 * static_cast<double>(run));
    };
  };
  const Variation near = Vary(6, noisy(0));
  EXPECT_EQ(std::pair(near.kind, near.recorded),
            std::pair(Variation::Kind::kRounding, Variation::Recorded::kWithin));
  EXPECT_NEAR(near.spread.at(0).difference.errors.absolute, 1.5e-6, 3e-7);
  EXPECT_EQ(Vary(6, noisy(1e-3)).recorded, Variation::Recorded::kOutside);
}

TEST_F(Replays, OneRunThatIsFarOffIsNeverRounding) {
  const Variation variation =
      Vary(6, [](auto run, auto i) { return Program::Ramp(i) * (run == 4 && i == 9 ? 2 : 1); });
  EXPECT_EQ(variation.kind, Variation::Kind::kWide);
  EXPECT_EQ(variation.spread.at(0).difference.first.index, 9);
}

TEST_F(Replays, ARunFromOtherInputsProvesNothing) {
  EXPECT_THAT(Vary(
                  2, [](auto, auto i) { return Program::Ramp(i); }, /*start=*/1)
                  .doubt,
              Optional(HasSubstr("not restored")));
}

TEST_F(Replays, EachBufferIsLookedAtOnlyWhenItComesOrGoes) {
  constexpr std::uint64_t kBuffers = 50;
  const Tape tape(Record(0, [](Program& program) {
    BufferId last{};
    for (std::uint64_t i = 0; i < kBuffers; ++i) {
      if (i % 2 == 1) program.Free(last);
      last = program.Allocate(0x7f00'0000'0000 + (i * 512), Bytes(64));
      program.Call("touch(float*)", {program.Address(last)});
    }
  }));
  Cursor cursor(tape);
  std::size_t seen = 0;
  for (std::uint64_t i = 0; i < kBuffers; ++i) {
    cursor.MoveTo(OperationId{i});
    EXPECT_EQ(cursor.TouchedSince(seen).size(), 1 + (i % 2));
    EXPECT_THAT(cursor.TouchedSince(seen), ::testing::IsEmpty());
  }
}

TEST(Relocations, MoveExactlyTheAlignedPointersIntoAGlobal) {
  constexpr Span kGlobal{.address = 0x7f10'0000'0100, .size = 64};
  constexpr std::uint64_t kNew = 0x7e00'0000'0000;
  Relocations relocations;
  relocations.Add(kGlobal, kNew);
  std::mt19937_64 random(4);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::vector<std::uint64_t> words;
  std::vector<std::uint64_t> expected;
  for (int i = 0; i < 1000; ++i) {
    const std::uint64_t offset = (random() % 128) - 32;
    words.push_back(i % 2 == 0 ? kGlobal.address + offset : random());
    expected.push_back(i % 2 == 0 && offset <= kGlobal.size ? kNew + offset : words.back());
  }
  const std::vector<std::uint64_t> before = words;
  relocations.Apply(std::as_writable_bytes(std::span(words)), 4);
  EXPECT_EQ(words, before);
  relocations.Apply(std::as_writable_bytes(std::span(words)), 8);
  EXPECT_EQ(words, expected);
}

TEST(Relocations, LearnTheLoadersAddressesButNotTheProgramsOwn) {
  const std::array<std::uint64_t, 3> recorded{0x7f10'0000'0000, 0x7f20'0000'0000, 5};
  const std::array<std::uint64_t, 3> loaded{0x7e10'0000'0000, 0x7e20'0000'0000, 6};
  Relocations relocations;
  relocations.Learn(std::as_bytes(std::span(recorded)), std::as_bytes(std::span(loaded)),
                    [&](std::uint64_t word) { return word == recorded[1]; });
  EXPECT_EQ(relocations.Moved(recorded[0]), loaded[0]);
  EXPECT_EQ(relocations.Moved(recorded[1]), recorded[1]);
  EXPECT_EQ(relocations.Moved(5), 5);
}

TEST(OtherCode, FindsAKernelByItsNameEvenWithOtherParameters) {
  const OtherCode code(WARPTAPE_SOURCE_DIR "/samples/tapes/heat-bad.wtape", 90);
  EXPECT_EQ(code.Find("_Z5relaxPfPKfi").value().symbol, "_Z5relaxPfPKfi");
  EXPECT_EQ(code.Find("_Z5relaxPfPKfl").value().symbol, "_Z5relaxPfPKfi");
  EXPECT_FALSE(code.Find("_Z5relayPfPKfi"));
}

// As compute-sanitizer 13.0 printed them for samples/cases.
TEST(SanitizerLog, GivesTheThreadLineAndAddressOfAnAccess) {
  const SanitizerReport report = ParseSanitizerLog(
      "========= COMPUTE-SANITIZER\n"
      "========= Invalid __global__ write of size 4 bytes\n"
      "=========     at wave(float *, unsigned int, float)+0x110 in unsteady.cu:16\n"
      "=========     by thread (1000,0,0) in block (0,0,0)\n"
      "=========     Access to 0x7f2bb2800fa0 is out of bounds\n"
      "=========     and is 1 bytes after the nearest allocation at 0x7f2bb2800000 of size 4,000 "
      "bytes\n"
      "========= \n"
      "========= Target application returned an error\n"
      "========= ERROR SUMMARY: 1 error\n");
  ASSERT_EQ(report.findings.size(), 1);
  const SanitizerFinding& finding = report.findings.front();
  EXPECT_EQ(finding.places, (std::vector<SanitizerFinding::Place>{
                                {"wave(float *, unsigned int, float)", 0x110, "unsteady.cu", 16}}));
  EXPECT_EQ(finding.thread.value()[0], 1000);
  EXPECT_EQ(std::tuple(finding.address, finding.size, finding.writes),
            std::tuple(0x7f2bb2800fa0, 4, true));
  EXPECT_EQ(report.errors, 1);
  EXPECT_EQ(report.findings.size(), 1);
}

TEST(SanitizerLog, GivesBothSidesOfARace) {
  const SanitizerReport report = ParseSanitizerLog(
      "========= Error: Race reported between Write access at reverse_tiles(float *, const float "
      "*)+0x100 in unsteady.cu:38\n"
      "=========     and Read access at reverse_tiles(float *, const float *)+0x110 in "
      "unsteady.cu:39 [2097152 hazards]\n"
      "========= RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)\n");
  const std::vector<SanitizerFinding::Place>& places = report.findings.at(0).places;
  EXPECT_EQ(
      std::tuple(places.at(0).access, places.at(0).line, places.at(1).access, places.at(1).line),
      std::tuple("Write", 38, "Read", 39));
}

}  // namespace
}  // namespace warptape::replay
