#include "formats/tape.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <xxhash.h>

#include <map>
#include <random>
#include <vector>

#include "formats/temporary_folder.h"
#include "tests/support/sample_data.h"
#include "tests/support/tape_builder.h"

namespace warptape::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Contents = std::map<BufferId, Bytes>;

constexpr std::uint64_t kAddress = 0x7f0000000000;
constexpr WriterLimits kTinyLimits{
    .batch_size = 600, .key_frame_spacing = 1, .chunks_remembered = 5, .chunks_per_table = 7};

Contents ContentsAt(const Tape& tape, std::uint64_t stop) {
  Contents contents;
  const StopView view = tape.At(StopId{stop});
  for (const auto& [id, buffer] : view.state.buffers()) {
    contents[id].resize(buffer.size);
    if (const auto gap = tape.Read(buffer, 0, contents[id])) throw std::logic_error(gap->reason);
  }
  return contents;
}

class TapeTest : public ::testing::Test {
 protected:
  // A program that allocates, frees and pokes bytes at random. Notes the truth at each stop.
  void WriteRandomTape(int stops, std::size_t largest, bool flush_each_stop) {
    std::mt19937 random(static_cast<unsigned>(stops));
    TapeBuilder builder(path_, schema::Level::FULL, kTinyLimits);
    const std::uint32_t kernel = builder.Kernel("poke()", {});
    Contents live;
    for (int i = 0; i < stops; ++i) {
      if (live.size() > 2 && random() % 8 == 0) {
        builder.Free(live.extract(live.begin()).key());
      } else if (live.empty() || random() % 8 == 0) {
        live[builder.Allocate(kAddress + (std::uint64_t{1} << 24) * i,
                              Noise(1 + (random() % largest), i))];
      }
      const std::span<std::byte> memory = builder.Memory(live.rbegin()->first);
      memory[random() % memory.size()] ^= std::byte{1};
      builder.Launch(kernel, {});
      for (auto& [id, bytes] : live) {
        bytes.assign(builder.Memory(id).begin(), builder.Memory(id).end());
      }
      truth_.push_back(live);
      if (flush_each_stop) builder.writer().Flush();
      ends_.push_back(builder.writer().size());
    }
    builder.Finish();
  }

  void Replace(ByteView bytes) const { File::Create(path_, Overwrite::kYes).Append(bytes); }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "ünï cödé.wtape";
  std::vector<Contents> truth_;
  std::vector<std::uint64_t> ends_;
};

TEST_F(TapeTest, EveryStopReadsBackAsItWasWritten) {
  WriteRandomTape(150, 3 * kChunkSize, false);
  const Tape tape(path_);
  EXPECT_TRUE(tape.complete());
  EXPECT_EQ(tape.counts(), (Counts{.stops = 150, .operations = 150, .launches = 150}));
  for (std::size_t i = 0; i < truth_.size(); ++i)
    EXPECT_TRUE(ContentsAt(tape, i) == truth_[i]) << i;
  EXPECT_THAT([&] { std::ignore = tape.At(StopId{150}); },
              ThrowsMessage<Error>(HasSubstr("no stop 150; its last is 149")));
}

TEST_F(TapeTest, TheIndexEqualsAWalkOverTheFrames) {
  WriteRandomTape(60, 500, false);
  const File file = File::Open(path_);
  const TapeIndex walked = WalkFrames(file);
  EXPECT_EQ(walked.flaw, std::nullopt);
  EXPECT_EQ(ReadIndex(file).value_or(TapeIndex{}).sections, walked.sections);
  EXPECT_GT(std::ranges::count(walked.sections, FrameKind::kKeyFrame, &Section::kind), 1);
}

TEST_F(TapeTest, CutAtAnyByteKeepsEveryWholeStop) {
  WriteRandomTape(4, 100, true);
  const Bytes whole = File::Open(path_).ReadAll();
  for (std::size_t size = kFileHeaderSize; size < whole.size(); ++size) {
    Replace(ByteView(whole).first(size));
    const Tape tape(path_);
    EXPECT_FALSE(tape.complete());
    EXPECT_THAT(tape.definitions().gaps.at(0).reason, HasSubstr("cut short"));
    const auto flushed =
        static_cast<std::size_t>(std::ranges::upper_bound(ends_, size) - ends_.begin());
    ASSERT_GE(tape.counts().stops, flushed) << size;
    for (std::size_t i = 0; i < tape.counts().stops; ++i) ASSERT_EQ(ContentsAt(tape, i), truth_[i]);
  }
}

TEST_F(TapeTest, NotOursAndTooNewAreToldApart) {
  Replace(AsBytes(std::string_view("just some text, and quite enough of it")));
  EXPECT_THAT([&] { Tape{path_}; }, ThrowsMessage<Error>(HasSubstr("is not a tape")));
  Bytes header = FileHeader();
  header[8] = std::byte{kFormatVersion + 1};
  header.resize(12);
  Append(header, BytesOf(static_cast<std::uint32_t>(XXH3_64bits(header.data(), header.size()))));
  Replace(header);
  EXPECT_THAT([&] { Tape{path_}; }, ThrowsMessage<Error>(HasSubstr("Upgrade warptape")));
}

TEST_F(TapeTest, AHaltBuildsOnTheStateBeforeItsLaunchAndNothingBuildsOnIt) {
  {
    TapeBuilder builder(path_);
    const BufferId first = builder.Allocate(kAddress, Bytes(1));
    const BufferId second = builder.Allocate(kAddress + 512, Bytes(1));
    const std::uint32_t kernel = builder.Kernel("k()", {});
    const DeviceState before = builder.writer().state();
    builder.Memory(first)[0] = std::byte{1};
    builder.Launch(kernel, {});
    builder.Launch(kernel, {});
    builder.Memory(first)[0] = std::byte{0};
    builder.Memory(second)[0] = std::byte{2};
    builder.Halt(OperationId{0}, before, {});
    builder.Memory(first)[0] = std::byte{1};
    builder.Memory(second)[0] = std::byte{0};
    builder.Launch(kernel, {});
    builder.Finish();
  }
  const Tape tape(path_);
  EXPECT_EQ(tape.At(StopId{2}).operation_id, OperationId{0});
  EXPECT_EQ(ContentsAt(tape, 2),
            (Contents{{BufferId{0}, {std::byte{0}}}, {BufferId{1}, {std::byte{2}}}}));
  EXPECT_EQ(ContentsAt(tape, 3), ContentsAt(tape, 0));
}

TEST_F(TapeTest, MissingContentsAreAGapAndNeverZeros) {
  {
    TapeBuilder builder(path_, schema::Level::FINGERPRINT);
    builder.CopyFromHost(builder.Allocate(kAddress, Bytes(100)), 10, Noise(20, 1));
    builder.Finish();
  }
  const Tape tape(path_);
  const StopView view = tape.At(StopId{0});
  const BufferState* buffer = view.state.Containing(DeviceAddress{kAddress + 99});
  ASSERT_NE(buffer, nullptr);
  EXPECT_EQ(view.state.Containing(DeviceAddress{kAddress + 100}), nullptr);
  EXPECT_THAT(buffer->written.ranges(), ::testing::ElementsAre(std::pair(10, 30)));
  Bytes out(4);
  EXPECT_THAT(tape.Read(*buffer, 0, out).value_or(Gap{}).reason, HasSubstr("--level full"));
}

TEST_F(TapeTest, EqualChunksAreStoredOnceAndIdleLaunchesCostLittle) {
  TapeBuilder builder(path_);
  builder.Allocate(kAddress, Noise(kChunkSize, 1));
  builder.Allocate(2 * kAddress, Noise(kChunkSize, 1));
  const std::uint32_t kernel = builder.Kernel("idle(float*, int)", {8, 4});
  for (std::uint64_t i = 0; i < 500; ++i) builder.Launch(kernel, {kAddress, i});
  builder.Finish();
  EXPECT_LT(std::filesystem::file_size(path_), kChunkSize + (std::size_t{500} * 20));
}

}  // namespace
}  // namespace warptape::testing
