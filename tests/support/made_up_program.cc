// Plays a CUDA program for tests without a GPU: under `warptape record`, it replaces the recorder's
// empty tape with that of a made-up run. It shows what is done with tapes, and nothing of a GPU.
//
//   made_up_program [bug] [flaky] [flaky-later] [slow] [fault] [hang] [gradual] [MEBIBYTES]
//
// With `gradual`, the run is longer, each stop has a frame of its own, and the tape grows bit by
// bit.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>

#include "formats/chunk_store.h"
#include "formats/frame_copier.h"
#include "tests/support/tape_builder.h"

namespace warptape::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool Has(const Words& words, std::string_view word) { return std::ranges::count(words, word) != 0; }

void AddTimes(TapeBuilder& run, bool slow) {
  for (std::uint64_t i = 0; i < run.writer().counts().operations; ++i) {
    Draft<schema::Timing> timing;
    timing->setOperation(i);
    timing->setDuration(slow && i == 2 ? 90'000 : 50'000);
    run.writer().Add(timing->asReader());
  }
}

void Play(const fs::path& path, schema::Level level, const Words& words) {
  TapeBuilder run(path, level);
  std::size_t mebibytes = 0;
  for (const std::string& word : words) mebibytes += std::strtoul(word.c_str(), nullptr, 10);
  const BufferId input = run.Allocate(0x7000'0000'0000, Bytes((mebibytes << 20) + 4096));
  const BufferId plate = run.Allocate(0x7100'0000'0000, Bytes(4096));
  const BufferId sums = run.Allocate(0x7200'0000'0000, Bytes(4096));
  const auto chance = [&](std::string_view word) { return Has(words, word) ? getpid() : 0; };
  const auto launch = [&](std::uint32_t kernel, const std::vector<std::uint64_t>& arguments) {
    run.Launch(kernel, arguments);
    if (Has(words, "gradual")) run.writer().Flush();
  };

  std::ranges::generate(run.Memory<std::uint32_t>(input), std::mt19937(1));
  const std::uint32_t prepare = run.Kernel("prepare(unsigned int*)", {8});
  launch(prepare, {run.Address(input)});
  for (unsigned step = 0; Has(words, "gradual") && step < 30; ++step) {
    std::ranges::generate(run.Memory<std::uint32_t>(input).first(1024), std::mt19937(2 + step));
    launch(prepare, {run.Address(input)});
  }
  const std::uint32_t relax = run.Kernel("relax(int*)", {8}, Has(words, "bug") ? 2 : 1);
  for (int step = 1; step <= 2; ++step) {
    std::ranges::fill(run.Memory<int>(plate), step);
    if (step == 2) run.Memory<int>(plate)[7] += (Has(words, "bug") ? 1 : 0) + chance("flaky");
    launch(relax, {run.Address(plate)});
  }
  run.Memory<int>(sums)[0] = 1 + chance("flaky-later");
  launch(run.Kernel("total(int*)", {8}), {run.Address(sums)});
  if (Has(words, "fault") || Has(words, "hang")) {
    Draft<schema::Event> fault;
    fault->initStop().setKind(Has(words, "hang") ? schema::Stop::Kind::HANG
                                                 : schema::Stop::Kind::FAULT);
    run.writer().Add(fault->asReader());
  }
  AddTimes(run, Has(words, "slow"));
  run.Finish(Has(words, "fault") ? 1 : 0);
}

// The recorder's first frames stay, since they may have been shipped already. Returns their size.
std::uint64_t Join(const fs::path& tape, const fs::path& made, const fs::path& draft) {
  FrameCopier out(File::Create(draft, Overwrite::kNo));
  if (fs::exists(tape)) out.AddRecordsOf(File::Open(tape), IndexOf(File::Open(tape)));
  const std::uint64_t first_frames = out.size();
  const File file = File::Open(made);
  const TapeIndex index = IndexOf(file);
  const std::vector<ChunkLocation> chunks = ChunksIn(file, index);
  auto chunk = chunks.begin();
  Bytes payload;
  for (const Section& section : index.sections) {
    for (; chunk != chunks.end() && chunk->offset < section.offset; ++chunk) {
      ReadFrame(file, chunk->offset, FrameKind::kChunk, payload);
      out.Add(FrameKind::kChunk, payload);
    }
    if (section.kind == FrameKind::kChunkTable) continue;
    ReadFrame(file, section.offset, section.kind, payload);
    out.Add(section.kind, payload, section.counts);
  }
  out.Finish().Close();
  fs::remove(made);
  return first_frames;
}

void AppendSlowly(const fs::path& tape, ByteView bytes) {
  std::ofstream out(tape, std::ios::binary | std::ios::app);
  for (const std::size_t most = (bytes.size() / 50) + 1; !bytes.empty();) {
    const ByteView piece = bytes.first(std::min(most, bytes.size()));
    out << AsText(piece) << std::flush;
    bytes = bytes.subspan(piece.size());
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int Main(const Words& words) {
  Words recorder;
  std::ifstream command(fmt::format("/proc/{}/cmdline", getppid()));
  for (std::string word; std::getline(command, word, '\0');) recorder.push_back(word);
  const auto option = std::ranges::find(recorder, "-o");
  if (option == recorder.end()) throw Error(ErrorKind::kUsage, "its parent must be 'record -o'");
  std::string tape = option[1];
  // The recorder makes a rank's tape only at the end, and then leaves this one alone.
  const std::size_t rank = tape.find("%r");
  if (rank != std::string::npos) tape.replace(rank, 2, std::getenv("SLURM_PROCID"));

  const schema::Level level = Has(recorder, "--level=trace")         ? schema::Level::TRACE
                              : Has(recorder, "--level=fingerprint") ? schema::Level::FINGERPRINT
                                                                     : schema::Level::FULL;
  // Out of the folder whose files are being shipped.
  const fs::path draft = fs::path(tape).parent_path().parent_path() / std::to_string(getpid());
  Play(fs::path(draft) += ".made", level, words);
  const std::uint64_t shipped = Join(tape, fs::path(draft) += ".made", draft);
  Bytes rest;
  if (Has(words, "gradual")) {
    rest = File::Open(draft).ReadAll();
    rest.erase(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(shipped));
    fs::resize_file(draft, shipped);
  }
  fs::rename(draft, tape);
  AppendSlowly(tape, rest);
  return Has(words, "fault") ? 1 : 0;
}

}  // namespace
}  // namespace warptape::testing

int main(int argc, char** argv) try {
  return warptape::testing::Main({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
