// The way from the program to the tape, with threads in place of the agent and the GPU. These are
// the tests that run under ThreadSanitizer.
#include <capnp/serialize.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "formats/tape.h"
#include "formats/temporary_folder.h"
#include "recorder/collector/report_router.h"
#include "tests/support/sample_data.h"

namespace warptape::collector {
namespace {

TEST(ReportPipe, EveryByteArrivesInOrderThroughAFullPipe) {
  const SharedMemory<ReportPipe> pipe;
  const Bytes sent = testing::Noise(3 * ReportPipe::kCapacity, 1);
  const std::jthread writer([&] {
    std::mt19937 random(1);
    for (ByteView rest = sent; !rest.empty(); pipe->Commit()) {
      const ByteView part = rest.first(std::min<std::size_t>(rest.size(), random() % (5 << 20)));
      rest = rest.subspan(part.size() - pipe->Write(part).size());
    }
  });
  Bytes received;
  while (received.size() < sent.size()) pipe->Read(received);
  EXPECT_TRUE(received == sent);
}

// Does what the blocks of the sweep kernel do, from any number of threads.
class Producer {
 public:
  explicit Producer(Ring& ring) : ring_(ring) {}

  void Publish(const RingEntry& given, ByteView bytes = {}) {
    RingEntry entry = given;
    entry.length = static_cast<std::uint32_t>(bytes.size());
    // Relaxed, so that the ring alone orders the threads.
    entry.ticket =
        next_.fetch_add(kOneEntry + (bytes.empty() ? 0 : kOneSlot), std::memory_order_relaxed);
    const std::uint64_t slot = entry.ticket >> 32;
    while (slot - (Acquire(ring_.consumed) >> 32) >= kRingSlots) std::this_thread::yield();
    std::ranges::copy(bytes, ring_.slots[slot % kRingSlots]);
    RingEntry& place = ring_.entries[entry.ticket % kRingEntries];
    std::memcpy(static_cast<void*>(&place), &entry, offsetof(RingEntry, tag));
    Release(place.tag, static_cast<std::uint32_t>(entry.ticket + 1));
  }

  void Gather(const RingEntry& place, ByteView bytes) {
    RingEntry entry = place;
    entry.fingerprint = FingerprintOf(bytes);
    entry.kind = EntryKind::kBytes;
    Publish(entry, bytes);
  }

  void End(std::uint64_t sweep) { Publish({.sweep = sweep, .kind = EntryKind::kEnd}); }
  [[nodiscard]] Ticket next() const { return next_; }

 private:
  Ring& ring_;
  std::atomic<Ticket> next_ = 0;
};

class RingReaderTest : public ::testing::Test {
 protected:
  void Gather(std::uint64_t sweep, std::uint32_t chunk) {
    gpu_.Gather({.sweep = sweep, .chunk = chunk}, testing::Noise(100, chunk));
  }

  static std::vector<SweepResult> Results(RingReader& reader, std::size_t count) {
    std::vector<SweepResult> results;
    while (results.size() < count) reader.Poll(results);
    return results;
  }

  TemporaryFolder folder_;
  SharedMemory<Ring> ring_;
  Producer gpu_{*ring_};
  WorkerPool workers_;
};

TEST_F(RingReaderTest, ASweepLargerThanTheRingArrivesOnlyOnceItsChunksAreOnTheTape) {
  constexpr std::uint32_t kChunks = 3 * kRingSlots;
  TapeWriter writer(File::Create(folder_ / "tape", Overwrite::kNo));
  ChunkQueue chunks(writer, workers_);
  RingReader reader(*ring_, chunks, /*keep_bytes=*/true);
  const std::jthread gpu([&] {
    for (std::uint32_t i = 0; i < kChunks; ++i) Gather(1, i);
    gpu_.Publish({.fingerprint = ZeroChunkFingerprint(), .sweep = 1, .chunk = kChunks});
    gpu_.End(1);
  });
  const std::vector<ChunkChange> changes = Results(reader, 1)[0].changes;
  ASSERT_EQ(changes.size(), kChunks + 1);
  const Tape tape(folder_ / "tape");
  for (const ChunkChange& change : changes) {
    const Bytes expected =
        change.chunk == kChunks ? Bytes(kChunkSize) : testing::Noise(100, change.chunk);
    Bytes stored(expected.size(), std::byte{1});
    ASSERT_FALSE(tape.ReadChunk(change.fingerprint, stored));
    ASSERT_TRUE(stored == expected);
  }
}

TEST_F(RingReaderTest, SweepsThatInterleaveKeepTheirOwnChanges) {
  TapeWriter writer(File::Create("/dev/null", Overwrite::kNo));
  ChunkQueue chunks(writer, workers_);
  RingReader reader(*ring_, chunks, /*keep_bytes=*/true);
  Gather(1, 10);
  Gather(2, 20);
  gpu_.End(2);
  gpu_.End(1);
  const std::vector<SweepResult> results = Results(reader, 2);
  EXPECT_EQ(std::pair(results[0].number, results[0].changes.at(0).chunk),
            std::pair(std::uint64_t{2}, 20U));
  EXPECT_EQ(std::pair(results[1].number, results[1].changes.at(0).chunk),
            std::pair(std::uint64_t{1}, 10U));
  EXPECT_EQ(ring_->consumed, gpu_.next());
}

constexpr std::uint32_t kGpus = 2;
constexpr std::uint32_t kBlocks = 3;
constexpr std::uint32_t kBuffersEach = 48;
constexpr std::uint32_t kSweeps = 80;
constexpr std::size_t kBufferSize = 512;

// A buffer changes at every first, second or third sweep. The GPUs bring many of the same chunks.
Bytes ContentsAfter(std::uint32_t sweep, std::uint32_t buffer) {
  const std::uint32_t kind = buffer % (kBuffersEach + (kBuffersEach / 2));
  return testing::Noise(kBufferSize, (1000 * kind) + (sweep / (1 + (kind % 3))));
}

// A process with two busy GPUs. Each one's number is that of its context and of its stream.
class MadeUpProcess {
 public:
  // Gives the collector's end.
  Descriptor Connect() {
    auto [ours, theirs] = SocketPair();
    socket_ = std::move(ours);
    SendByte(socket_, pipe_.descriptor().get());
    for (std::uint32_t gpu = 1; gpu <= kGpus; ++gpu) {
      SendByte(socket_, SharedMemory<Ring>().descriptor().get());
      Draft<protocol::Report> report;
      report->initContext().setHasRing(true);
      report->getContext().initDefinition().setId(gpu);
      Send(report);
      report->initStream().initDefinition().setId(gpu);
      report->getStream().getDefinition().setContext(gpu);
      Send(report);
    }
    Draft<protocol::Report> report;
    report->initKernel().setContext(1);
    report->getKernel().initDefinition().setId(1);
    Send(report);
    return std::move(theirs);
  }

  void Run(std::uint32_t gpu, Ring& ring) {
    Producer producer(ring);
    for (std::uint32_t sweep = 1; sweep <= kSweeps; ++sweep) {
      sweep == 1 ? Allocate(gpu) : Launch(gpu, sweep);
      std::vector<std::jthread> blocks;
      for (std::uint32_t block = 0; block < kBlocks; ++block) {
        blocks.emplace_back([&, block] {
          for (std::uint32_t buffer = (gpu - 1) * kBuffersEach + block; buffer < gpu * kBuffersEach;
               buffer += kBlocks) {
            const Bytes now = ContentsAfter(sweep, buffer);
            if (sweep > 1 && now == ContentsAfter(sweep - 1, buffer)) continue;
            producer.Gather({.sweep = sweep, .buffer = buffer}, now);
          }
        });
      }
      blocks.clear();
      producer.End(sweep);
    }
  }

 private:
  void Allocate(std::uint32_t gpu) {
    Draft<protocol::Report> report;
    report->initJoin().setContext(gpu);
    report->getJoin().setSweep(1);
    for (std::uint32_t id = (gpu - 1) * kBuffersEach;
         auto buffer : report->getJoin().initBuffers(kBuffersEach)) {
      buffer.setId(id++);
      buffer.setSize(kBufferSize);
    }
    Send(report);
  }

  // The sweep's number serves as its shared memory size.
  void Launch(std::uint32_t gpu, std::uint32_t sweep) {
    Draft<protocol::Report> report;
    report->initStep().setContext(gpu);
    report->getStep().setSweep(sweep);
    schema::Operation::Builder operation = report->getStep().initEvent().initOperation();
    operation.setStream(gpu);
    operation.initLaunch().setKernel(1);
    operation.getLaunch().setDynamicSharedMemory(sweep);
    Send(report);
  }

  void Send(Draft<protocol::Report>& report) {
    const kj::Array<capnp::word> words = capnp::messageToFlatArray(report.message());
    const std::scoped_lock lock(mutex_);
    EXPECT_TRUE(pipe_->Write(std::as_bytes(std::span(words.begin(), words.size()))).empty());
    pipe_->Commit();
  }

  Descriptor socket_;
  std::mutex mutex_;
  SharedMemory<ReportPipe> pipe_;
};

void RecordMadeUpProcess(const std::filesystem::path& path, std::uint64_t keep_last,
                         SizeBudget& budget, WorkerPool& workers) {
  TapeWriter writer(File::Create(path, Overwrite::kNo),
                    {.batch_size = 4096, .chunks_per_table = 500});
  Draft<schema::Definition> definition;
  definition->initRun().setLevel(schema::Level::FULL);
  writer.Define(*definition);
  Keeper keeper(writer, budget, {.last = keep_last, .folder = path.parent_path()});
  CodeWriter code(writer, {});
  const Choices choices;
  MadeUpProcess process;
  AgentConnection agent(process.Connect());
  ReportRouter router(agent, keeper, code, workers, choices, /*has_cupti=*/false);
  router.Pump();
  // ThreadSanitizer tells memory by its address, so the GPUs use the collector's own mappings.
  std::vector<std::jthread> gpus;
  for (std::uint32_t gpu = 1; gpu <= kGpus; ++gpu) {
    gpus.emplace_back(&MadeUpProcess::Run, &process, gpu, std::ref(**router.gpu(gpu).ring));
  }
  while (keeper.counts().stops < std::uint64_t{kGpus} * (kSweeps - 1)) {
    if (!router.Pump()) std::this_thread::yield();
  }
  router.Finish();
  writer.Finish();
}

// Fails the test for a wrong fingerprint or byte. Gives how many stops have all their bytes.
std::uint64_t CountWholeStops(const std::filesystem::path& path) {
  const Tape tape(path);
  std::uint64_t whole = 0;
  for (std::uint64_t stop = 0; stop < tape.counts().stops; ++stop) {
    const StopView view = tape.At(StopId{stop});
    std::uint32_t read = 0;
    for (const auto& [id, buffer] : view.state.buffers()) {
      if ((Number(id) / kBuffersEach) + 1 != view.operation->getStream()) continue;
      const Bytes expected =
          ContentsAfter(view.operation->getLaunch().getDynamicSharedMemory(), Number(id));
      EXPECT_EQ(buffer.current.at(0), FingerprintOf(expected));
      Bytes bytes(kBufferSize);
      if (tape.Read(buffer, 0, bytes)) continue;
      EXPECT_TRUE(bytes == expected) << stop;
      ++read;
    }
    whole += read == kBuffersEach ? 1 : 0;
  }
  return whole;
}

class PipelineTest : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kStops = std::uint64_t{kGpus} * (kSweeps - 1);

  // Two at once, as in a job. Gives the fewer of their whole stops.
  std::uint64_t RecordTwo(std::uint64_t keep_last) {
    const auto record = [&](const char* name) {
      RecordMadeUpProcess(folder_ / name, keep_last, budget_, workers_);
      return CountWholeStops(folder_ / name);
    };
    std::future<std::uint64_t> other = std::async(std::launch::async, record, "other");
    const std::uint64_t own = record("own");
    return std::min(own, other.get());
  }

  TemporaryFolder folder_;
  SizeBudget budget_;
  WorkerPool workers_;
};

TEST_F(PipelineTest, EveryStopOfTwoBusyProcessesReadsBackTrue) { EXPECT_EQ(RecordTwo(0), kStops); }

TEST_F(PipelineTest, TheLastLaunchesReadBackTrueThroughTheScratchFile) {
  EXPECT_EQ(RecordTwo(/*keep_last=*/5), 5);
}

TEST_F(PipelineTest, CrossingTheSizeLimitInMidStreamLeavesNoWrongByte) {
  budget_.limit = 400'000;  // The last launches fit in it, however the GPUs interleave.
  const std::uint64_t whole = RecordTwo(0);
  EXPECT_GE(whole, kDefaultKeepLast);
  EXPECT_LT(whole, kStops);
}

}  // namespace
}  // namespace warptape::collector
