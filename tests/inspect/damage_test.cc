// Flips single bits of tapes. With WARPTAPE_FLIP_EVERY_BIT set, it is each bit and not a sample.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "formats/temporary_folder.h"
#include "inspect/check/check.h"
#include "inspect/diff/runs.h"
#include "inspect/verify.h"
#include "tests/support/sample_data.h"
#include "tests/support/sanitized.h"
#include "tests/support/tape_builder.h"

namespace warptape::testing {
namespace {

namespace fs = std::filesystem;

struct PlacedFrame {
  FrameKind kind{};
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
};

// The file's header counts as a frame of no kind.
std::vector<PlacedFrame> PlaceFrames(ByteView tape) {
  std::vector<PlacedFrame> frames{{.end = kFileHeaderSize}};
  while (const auto header = ParseFrameHeader(tape.subspan(frames.back().end))) {
    const std::uint64_t offset = frames.back().end;
    frames.push_back({header->kind, offset, offset + kFrameHeaderSize + header->size});
  }
  return frames;
}

// All that a reader can learn from a tape. An answer that it refuses as damaged is absent.
struct Answers {
  Answers(const fs::path& path, const Tape& twin, const Tape& other) {
    const auto tell = [&](std::string_view text) { told += text; };
    const Tape tape(path, {.tell = tell});
    for (std::uint64_t i = 0; i < tape.counts().stops; ++i) Ask([&] { ReadStop(tape, i); });
    tape.ForEachTiming([&](auto timing) { times[timing.getOperation()] = timing.getDuration(); });

    const Tape run(path, {.tell = tell, .end_at_damage = true});
    Ask([&] { against_twin = DiffRuns(twin, run, {}).verdict(); });
    Ask([&] { against_other = DiffRuns(run, other, {}).verdict(); });
    Ask([&] { check = CheckRun(run, /*allow_infinity=*/false); });
  }

  void ReadStop(const Tape& tape, std::uint64_t number) {
    const StopView stop = tape.At(StopId{number});
    operations[number] = stop.operation_id;
    for (const auto& [id, buffer] : stop.state.buffers()) {
      for (std::uint64_t i = 0; i < buffer.current.size(); ++i) {
        Bytes bytes(ChunkLength(buffer.size, i));
        if (tape.Read(buffer, i * kChunkSize, bytes)) continue;
        chunks[{number, id, i}] = FingerprintOf(bytes);
      }
    }
  }

  void Ask(const std::function<void()>& question) {
    try {
      question();
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kDamaged) << error.what();
      told += error.what();
    }
  }

  std::string told;
  std::map<std::uint64_t, OperationId> operations;                                   // By stop.
  std::map<std::tuple<std::uint64_t, BufferId, std::uint64_t>, Fingerprint> chunks;  // As read.
  std::map<std::uint64_t, std::uint64_t> times;
  std::optional<Verdict> against_twin, against_other;
  std::optional<CheckReport> check;
};

void ExpectNothingFalse(const Answers& found, const Answers& truth) {
  EXPECT_TRUE(std::ranges::includes(truth.operations, found.operations));
  EXPECT_TRUE(std::ranges::includes(truth.chunks, found.chunks));
  EXPECT_TRUE(std::ranges::includes(truth.times, found.times));
  for (const auto verdict : {&Answers::against_twin, &Answers::against_other}) {
    if (found.told.empty() ||
        (found.*verdict).value_or(Verdict::kInconclusive) != Verdict::kInconclusive) {
      EXPECT_EQ(found.*verdict, truth.*verdict) << found.told;
    }
  }
  if (found.check) {
    const std::size_t findings = truth.check.value().findings.size();
    EXPECT_LE(found.check->findings.size(), findings);
    EXPECT_TRUE(found.check->findings.size() == findings || !found.check->doubts.empty());
  }
  if (found.told.empty()) {
    EXPECT_TRUE(found.chunks == truth.chunks && found.times == truth.times);
  } else {
    EXPECT_NE(found.told.find("is damaged"), std::string::npos) << found.told;
  }
}

class DamageTest : public ::testing::Test {
 protected:
  // `other` differs from `original`.
  void FlipBits(const fs::path& original, const fs::path& other_path, bool cut) {
    Bytes bytes = File::Open(original).ReadAll();
    if (cut) bytes.resize(PlaceFrames(bytes).end()[-3].offset);
    File::Create(path_, Overwrite::kYes).Append(bytes);
    const Tape twin(original);
    const Tape other(other_path);
    const Answers truth(path_, twin, other);
    ASSERT_EQ(truth.against_other, Verdict::kDifferent);
    sections_ = IndexOf(twin.file()).sections;
    std::fstream file(path_, std::ios::in | std::ios::out | std::ios::binary);
    int flips = 0;
    int unharmed = 0;
    for (const PlacedFrame& frame : PlaceFrames(bytes)) {
      for (const std::uint64_t bit : BitsOf(frame)) {
        const auto flip = [&] {
          bytes[bit / 8] ^= std::byte{1} << (bit % 8);
          file.seekp(static_cast<std::streamoff>(bit / 8))
              .put(static_cast<char>(bytes[bit / 8]))
              .flush();
        };
        SCOPED_TRACE(fmt::format("bit {}, in the {:?} at {}", bit, AsText(BytesOf(frame.kind)),
                                 frame.offset));
        flip();
        const Answers found(path_, twin, other);
        EXPECT_THROW(std::ignore = VerifyTape(path_), Error);
        flip();
        ExpectNothingFalse(found, truth);
        ExpectTheRestReadable(found, truth, frame, bit / 8 < frame.offset + kFrameHeaderSize, cut);
        if (HasFailure()) return;
        ++flips;
        unharmed += found.told.empty() ? 1 : 0;
      }
    }
    EXPECT_GT(unharmed, 0);
    EXPECT_LT(unharmed, flips);
    RecordProperty(cut ? "cut" : "finished", fmt::format("{} flips, {} unharmed", flips, unharmed));
  }

  // Of each frame, one in its header and one in its payload.
  std::vector<std::uint64_t> BitsOf(const PlacedFrame& frame) {
    std::vector<std::uint64_t> bits;
    const bool every = std::getenv("WARPTAPE_FLIP_EVERY_BIT") != nullptr;
    const std::uint64_t payload = std::min(frame.offset + kFrameHeaderSize, frame.end);
    for (const auto& [begin, end] : {std::pair(frame.offset, payload), {payload, frame.end}}) {
      for (std::uint64_t bit = 8 * begin; every && bit < 8 * end; ++bit) bits.push_back(bit);
      for (int i = 0; !every && begin != end && i < (kSanitized ? 1 : 4); ++i) {
        bits.push_back((8 * begin) + (random_() % (8 * (end - begin))));
      }
    }
    return bits;
  }

  void ExpectTheRestReadable(const Answers& found, const Answers& truth, const PlacedFrame& frame,
                             bool in_header, bool cut) const {
    using enum FrameKind;
    if (!in_header && frame.kind == kTimeline) {
      // Stops have no numbers of their own, so without an index none after it can be placed.
      std::uint64_t stop = 0;
      bool needs_it = false;
      for (const Section& section : sections_) {
        needs_it =
            section.offset == frame.offset || (needs_it && (cut || section.kind != kKeyFrame));
        for (const std::uint64_t end = stop + section.counts.stops; stop < end; ++stop) {
          EXPECT_EQ(found.operations.contains(stop), !needs_it) << stop;
        }
      }
    } else if (!in_header && frame.kind == kChunk) {
      std::set<Fingerprint> lost;
      for (const auto& [place, name] : truth.chunks) {
        if (!found.chunks.contains(place)) lost.insert(name);
      }
      EXPECT_LE(lost.size(), 1);
    } else {
      EXPECT_TRUE(found.chunks == truth.chunks);
      EXPECT_EQ(found.told.empty(),
                in_header || (frame.kind != kDefinitions && frame.kind != kTimings))
          << found.told;
    }
  }

  // It has several frames of every kind, and a NaN for `check` to find.
  fs::path MakeTape(const std::string& name, float step) {
    TapeBuilder builder(folder_ / name, schema::Level::FULL,
                        {.key_frame_spacing = 1, .chunks_per_table = 4});
    const BufferId buffer = builder.Allocate(1 << 20, Bytes(32));
    for (std::uint64_t i = 0; i < 8; ++i) {
      builder.Memory<float>(buffer)[i] = i == 6 ? std::nanf("") : step;
      builder.Launch(i % 4 == 0 ? builder.Kernel(fmt::format("k{}(float*)", i), {8}) : 1,
                     {1 << 20});
      Draft<schema::Timing> timing;
      timing->setOperation(i);
      timing->setDuration(100 + i);
      if (i % 4 == 0) builder.writer().Add(timing->asReader());
      builder.writer().Flush();
    }
    builder.Finish();
    return folder_ / name;
  }

  TemporaryFolder folder_;
  fs::path path_ = folder_ / "flipped.wtape";
  std::vector<Section> sections_;
  std::mt19937_64 random_{9};
};

TEST_F(DamageTest, AFlippedBitCostsOnlyWhatNeedsItAndGivesNoFalseAnswer) {
  const fs::path tape = MakeTape("a", 1);
  const fs::path other = MakeTape("b", 2);
  FlipBits(tape, other, /*cut=*/false);
  EXPECT_GT(std::ranges::count(sections_, FrameKind::kKeyFrame, &Section::kind), 0);
  FlipBits(tape, other, /*cut=*/true);
}

TEST_F(DamageTest, TheSameHoldsForARealRecording) {
  const fs::path pairs = WARPTAPE_SOURCE_DIR "/samples/tapes/pairs";
  FlipBits(pairs / "other_upload.a.wtape", pairs / "other_upload.b.wtape", /*cut=*/false);
}

}  // namespace
}  // namespace warptape::testing
