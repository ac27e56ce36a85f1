#include "recorder/collector/keeper.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "formats/tape.h"
#include "formats/temporary_folder.h"
#include "inspect/verify.h"
#include "tests/support/sample_data.h"

namespace warptape::collector {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();
constexpr std::size_t kBufferSize = 200;

// Plays the collector's part for a made-up program, and remembers the truth at each stop.
class Program {
 public:
  Program(SizeBudget& budget, Keeping keeping)
      : keeper(writer_, budget, In(std::move(keeping), folder_ / "")) {
    Draft<schema::Definition> definition;
    definition->initRun().setLevel(schema::Level::FULL);
    writer_.Define(*definition);
    definition->initKernel().setId(1);
    writer_.Define(*definition);
    Tend();
  }

  void Allocate() {
    Draft<schema::Event> event;
    event->initAllocate().setId(next_buffer_);
    event->getAllocate().setSize(kBufferSize);
    const std::vector baseline{Send(memory_[next_buffer_++] = ++seed_)};
    event->getAllocate().setBaseline(AsData(baseline));
    Add(event);
  }

  // Its number in the run serves as its shared memory size, and as its duration.
  OperationId Start() {
    const auto number = static_cast<std::uint32_t>(keeper.counts().operations);
    Draft<schema::Event> event;
    event->initOperation().initLaunch().setKernel(1);
    event->getOperation().getLaunch().setDynamicSharedMemory(number);
    keeper.Add(event->asReader(), /*awaits_stop=*/true);
    Draft<schema::Timing> timing;
    timing->setOperation(number);
    timing->setDuration(number);
    keeper.Add(timing->asReader());
    return OperationId{number};
  }

  void Stop(OperationId operation, std::mt19937& random) {
    std::vector<ChunkChange> changes;
    for (auto& [buffer, seed] : memory_) {
      if (random() % 2 == 0) continue;
      // Old contents come back too, whether or not they are still held.
      seed = random() % 4 == 0 ? random() % (seed_ + 1) : ++seed_;
      changes.push_back({.buffer = BufferId{buffer}, .fingerprint = Send(seed)});
    }
    Draft<schema::Event> event;
    event->initStop().setOperationsBack(keeper.counts().operations - 1 - Number(operation));
    WriteChanges(changes, event->getStop());
    Add(event);
    truth_[Number(operation)] = memory_;
  }

  void Run(int launches, std::mt19937& random) {
    for (int i = 0; i < launches; ++i) {
      if (memory_.size() < 8 && random() % 3 == 0) Allocate();
      if (memory_.size() > 2 && random() % 5 == 0) {
        Draft<schema::Event> event;
        event->setFree(memory_.extract(std::next(memory_.begin(), 1 + (random() % 2))).key());
        Add(event);
      }
      Stop(Start(), random);
    }
  }

  [[nodiscard]] std::uint64_t StopsOnDisk() const { return Tape(folder_ / "tape").counts().stops; }

  const Tape& Finish() {
    keeper.Close(workers_);
    writer_.Finish();
    EXPECT_NO_THROW(std::ignore = VerifyTape(folder_ / "tape"));
    return tape_.emplace(folder_ / "tape");
  }

  [[nodiscard]] std::uint32_t LaunchAt(std::uint64_t stop) const {
    return tape_->At(StopId{stop}).operation->getLaunch().getDynamicSharedMemory();
  }

  // Fails the test for a wrong fingerprint or byte; returns false for missing bytes.
  [[nodiscard]] bool IsWhole(std::uint64_t stop) const {
    const StopView view = tape_->At(StopId{stop});
    const auto& truth = truth_.at(view.operation->getLaunch().getDynamicSharedMemory());
    EXPECT_EQ(view.state.buffers().size(), truth.size());
    bool whole = true;
    for (const auto& [id, buffer] : view.state.buffers()) {
      const Bytes expected = testing::Noise(kBufferSize, truth.at(Number(id)));
      EXPECT_EQ(buffer.current.at(0), FingerprintOf(expected));
      Bytes bytes(kBufferSize);
      const bool missing = tape_->Read(buffer, 0, bytes).has_value();
      EXPECT_TRUE(missing || bytes == expected) << stop;
      whole &= !missing;
    }
    return whole;
  }

 private:
  static Keeping In(Keeping keeping, std::filesystem::path folder) {
    keeping.folder = std::move(folder);
    return keeping;
  }

  Fingerprint Send(std::uint64_t seed) {
    const Bytes bytes = testing::Noise(kBufferSize, seed);
    chunks_.Add({.fingerprint = in_flight_.emplace_back(FingerprintOf(bytes)), .bytes = bytes});
    for (const std::uint64_t mark = chunks_.Mark(); !chunks_.IsWritten(mark);) chunks_.Abandon();
    Tend();
    return in_flight_.back();
  }

  void Add(Draft<schema::Event>& event) {
    keeper.Add(event->asReader());
    in_flight_.clear();
  }

  void Tend() {
    keeper.Tend(chunks_,
                [&](const ChunkVisitor& visit) { std::ranges::for_each(in_flight_, visit); });
  }

  TemporaryFolder folder_;
  TapeWriter writer_{File::Create(folder_ / "tape", Overwrite::kNo)};
  WorkerPool workers_;
  ChunkQueue chunks_{writer_, workers_};
  std::vector<Fingerprint> in_flight_;
  std::uint32_t next_buffer_ = 0;
  std::uint64_t seed_ = 0;
  // Each buffer's contents, as the seed that makes them.
  std::map<std::uint32_t, std::uint64_t> memory_;
  std::map<std::uint64_t, std::map<std::uint32_t, std::uint64_t>> truth_;
  std::optional<Tape> tape_;

 public:
  Keeper keeper;
};

class KeeperTest : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  std::mt19937 random_{GetParam()};
  SizeBudget budget_;
};
INSTANTIATE_TEST_SUITE_P(Seeds, KeeperTest, ::testing::Values(1, 2, 7));

TEST_P(KeeperTest, StopsReachTheDiskSoonAfterTheirChunks) {
  Program program(budget_, {.flush_bytes = 20 * kBufferSize});
  program.Allocate();
  program.Run(200, random_);
  EXPECT_GT(program.StopsOnDisk(), 150);
}

TEST_P(KeeperTest, TheLastLaunchesReadBackTrueFromABoundedScratchFile) {
  const std::uint32_t last = GetParam();
  Program program(budget_, {.last = last});
  program.Run(400, random_);
  EXPECT_LE(program.keeper.scratch()->size(), 384 * kChunkSize);
  const Tape& tape = program.Finish();
  ASSERT_EQ(tape.counts().stops, last);
  for (std::uint32_t stop = 0; stop < last; ++stop) {
    EXPECT_EQ(program.LaunchAt(stop), 400 - last + stop);
    EXPECT_TRUE(program.IsWhole(stop));
  }
  std::uint32_t timed = 0;
  tape.ForEachTiming([&](schema::Timing::Reader timing) {
    EXPECT_EQ(timing.getDuration(), program.LaunchAt(timing.getOperation()));
    ++timed;
  });
  EXPECT_EQ(timed, last);
  EXPECT_THAT(tape.definitions().gaps.at(0).reason,
              HasSubstr(fmt::format("{} launches", 400 - last)));
}

TEST_P(KeeperTest, ARunThatFitsTheWindowHasNoGap) {
  Program program(budget_, {.last = 20});
  program.Run(20, random_);
  for (const Gap& gap : program.Finish().definitions().gaps) {
    EXPECT_THAT(gap.reason, ::testing::Not(HasSubstr("launches")));
  }
  for (int stop = 0; stop < 20; ++stop) EXPECT_TRUE(program.IsWhole(stop));
}

TEST_P(KeeperTest, LaunchesThatNeverEndPushNothingOut) {
  Program program(budget_, {.last = 2});
  program.Run(10, random_);
  for (int i = 0; i < 50; ++i) program.Start();
  EXPECT_EQ(program.Finish().counts(), (Counts{.stops = 2, .operations = 52, .launches = 52}));
  EXPECT_EQ(program.keeper.OnTape(OperationId{10}), OperationId{2});
  EXPECT_EQ(program.keeper.OnTape(OperationId{7}), std::nullopt);
}

TEST_P(KeeperTest, ALaunchThatOutlastsTheWindowKeepsItsStop) {
  Program program(budget_, {.last = 3});
  program.Run(5, random_);
  const OperationId slow = program.Start();
  program.Run(30, random_);
  program.Stop(slow, random_);
  ASSERT_EQ(program.Finish().counts().stops, 3);
  EXPECT_THAT((std::vector{program.LaunchAt(0), program.LaunchAt(1), program.LaunchAt(2)}),
              ElementsAre(34, 35, 5));
  EXPECT_TRUE(program.IsWhole(2));
}

TEST_P(KeeperTest, TheTapeEndsAtTheChosenStopHoweverFarTheRunGoesOn) {
  Program program(budget_, {.last = 4});
  program.keeper.is_last = [](schema::Operation::Reader operation, schema::Stop::Reader) {
    return operation.getLaunch().getDynamicSharedMemory() == 50;
  };
  program.Run(300, random_);
  EXPECT_EQ(program.Finish().counts().operations, 4);
  EXPECT_EQ(program.LaunchAt(3), 50);
  for (int stop = 0; stop < 4; ++stop) EXPECT_TRUE(program.IsWhole(stop));
}

TEST_P(KeeperTest, TheWindowGivesUpLaunchesToStayWithinItsMemory) {
  Program program(budget_, {.last = kNoLimit, .window_memory = 20'000});
  program.Run(200, random_);
  const std::uint64_t stops = program.Finish().counts().stops;
  EXPECT_THAT(stops, ::testing::AllOf(::testing::Gt(10), ::testing::Lt(50)));
  for (std::uint64_t stop = 0; stop < stops; ++stop) EXPECT_TRUE(program.IsWhole(stop));
}

TEST_P(KeeperTest, PastTheLimitAllFingerprintsStayAndTheFirstAndLastBytes) {
  budget_.limit = 30'000;
  Program program(budget_, {});
  program.Run(300, random_);
  const Tape& tape = program.Finish();
  ASSERT_EQ(tape.counts().stops, 300);
  std::string whole;
  for (int stop = 0; stop < 300; ++stop) whole += program.IsWhole(stop) ? 'y' : 'n';
  EXPECT_THAT(whole, ::testing::MatchesRegex("y{10}.*n{5}.*y{16}"));
  EXPECT_THAT(tape.definitions().gaps.at(0).reason, HasSubstr("from 284 on"));
}

TEST_P(KeeperTest, AllTapesShareOneLimit) {
  budget_.limit = 30'000;
  Program first(budget_, {});
  Program second(budget_, {});
  second.Run(10, random_);
  EXPECT_FALSE(second.keeper.past_limit());
  first.Run(100, random_);
  second.Run(10, random_);
  EXPECT_TRUE(second.keeper.past_limit());
}

TEST_P(KeeperTest, AFullDiskCostsTheBytesAndSaysSo) {
  Program program(budget_, {.last = 2, .spare_disk = kNoLimit});
  program.Run(30, random_);
  EXPECT_THAT(program.Finish().definitions().gaps.at(0).reason, HasSubstr("no room"));
  EXPECT_FALSE(program.IsWhole(1));
}

}  // namespace
}  // namespace warptape::collector
