// The shortcuts that keep large tapes quick. The tests of size kMany are too large for work that
// grows with its square: that would take minutes, or tens of gigabytes.
#include "inspect/check/check.h"
#include "inspect/diff/arrays.h"
#include "inspect/diff/leads.h"
#include "tests/inspect/program.h"
#include "tests/support/large_tapes.h"
#include "tests/support/sanitized.h"

namespace warptape::testing {
namespace {

using Growth = Recordings;

constexpr std::uint32_t kMany = kSanitized ? 2000 : 100'000;

TEST_F(Growth, TwoStopsAreComparedWithoutASearchForEachBuffer) {
  WriteShape(folder / "a.wtape", "buffers", kMany, false);
  const Report report = DiffStops(Tape(folder / "a.wtape"), {StopId{0}, StopId{kMany - 1}}, rules);
  EXPECT_EQ(report.divergences.at(0).buffers.size(), kMany - 1);
}

TEST_F(Growth, AStepLooksOnlyAtTheTaintsOfItsOwnBuffers) {
  WriteShape(folder / "a.wtape", "buffers", kMany, false);
  const Tape tape(folder / "a.wtape");
  const Timeline run(tape);
  Pairing pairing({&run, &run});
  Leads leads(pairing);
  for (StepIndex step = 0; step < kMany; ++step) {
    leads.AddTaint({.region = WholeRegion(pairing, {step, step}), .extent = {0, 4}});
    const auto taints =
        leads.TaintsFor({step, step}, pairing.Visit({step, step}), Leads::Reach::kNear);
    ASSERT_EQ(taints.size(), step == 0 ? 1 : 2);
    ASSERT_EQ(taints.front()->region.start[kA].buffer, step / 2);
  }
}

TEST_F(Growth, OneOfAStepsManyChangesIsFoundWithoutPassingTheRest) {
  const Tape tape(Record(0, [](Program& p) {
    for (std::uint32_t i = 0; i < kMany; ++i) p.Memory(p.Zeros(8))[i % 8] = std::byte{1};
    p.Call("scatter", {});
  }));
  const Timeline run(tape);
  for (int round = 0; round < 3; ++round) {
    for (BufferIndex i = 0; i < kMany; ++i) {
      ASSERT_EQ(ChangedHull(run, 0, i, {0, 8}), (ByteRange{i % 8, (i % 8) + 1}));
    }
  }
}

TEST_F(Growth, CheckForgetsStreamsThatTheHostHasWaitedFor) {
  using Kind = schema::Order::Kind;
  const Tape tape(Record(0, [](Program& p) {
    const BufferId data = p.Zeros(8);
    for (std::uint32_t task = 1; task <= kMany / 2; ++task) {
      p.UseStream(1 + task, schema::Stream::Kind::BLOCKING);
      p.Memset(data, task % 2);
      p.Order(Kind::RECORD_EVENT, task);
      if (task + 1 != kMany / 2) {
        p.Order(task % 2 == 0 ? Kind::HOST_WAITS_FOR_STREAM : Kind::HOST_WAITS_FOR_EVENT, task);
      }
    }
  }));
  const CheckReport report = CheckRun(tape, false);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].step.stop, StopId{(kMany / 2) - 1});
}

TEST_F(Growth, TinyChunksThatAreReadAheadAreStillCheckedAndKeptApartByTape) {
  constexpr std::uint32_t kChunks = 100;
  const auto record = [&](std::uint64_t run) {
    return Record(run, [&](Program& p) {
      for (std::uint32_t i = 0; i < kChunks; ++i) p.writer().StoreAll(Noise(100, (2 * i) + run));
    });
  };
  const Both<std::filesystem::path> paths{record(0), record(1)};
  Bytes file = File::Open(paths[kB]).ReadAll();
  std::ranges::search(file, Noise(100, (2 * 50) + kB)).front() ^= std::byte{1};
  File::Create(paths[kB], Overwrite::kYes).Append(file);
  const Both<Tape> tapes{Tape(paths[kA]), Tape(paths[kB])};
  for (std::uint32_t i = 0; i < 2 * kChunks; ++i) {
    const Bytes wanted = Noise(100, i);
    Bytes out(wanted.size());
    ASSERT_TRUE(tapes[1 - (i % 2)].ReadChunk(FingerprintOf(wanted), out));
    const auto read = [&] { return tapes[i % 2].ReadChunk(FingerprintOf(wanted), out); };
    if (i == (2 * 50) + kB) {
      EXPECT_THROW(read(), Error);
    } else {
      ASSERT_FALSE(read());
      ASSERT_EQ(out, wanted);
    }
  }
}

TEST_F(Growth, APastThatBothRunsShareIsNotRead) {
  const Tape tape(Record(0, [](Program& p) {
    for (const int start : {1, 2}) p.Fill(p.Zeros(400), start);
  }));
  const Timeline run(tape);
  const auto compare = [&](Fingerprint a_past, Fingerprint b_past) {
    return Compare({.a = {run.ContentsAt(0, 2), 0, Contents(tape, 400, {&a_past, 1})},
                    .b = {run.ContentsAt(1, 2), 0, Contents(tape, 400, {&b_past, 1})},
                    .size = 400,
                    .type = ElementType(Scalar::kF32)});
  };
  // The tape has neither chunk, so a read shows.
  EXPECT_TRUE(compare({1, 1}, {2, 2}).missing);
  EXPECT_EQ(compare({1, 1}, {1, 1}).count, 100);
}

}  // namespace
}  // namespace warptape::testing
