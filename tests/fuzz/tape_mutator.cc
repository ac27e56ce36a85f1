#include "tests/fuzz/tape_mutator.h"

#include <algorithm>
#include <random>

#include "formats/chunk_codec.h"
#include "formats/compression.h"
#include "formats/tape_index.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace warptape::testing {
namespace {

using Random = std::minstd_rand;

struct LooseFrame {
  FrameKind kind;
  Bytes payload;
};

std::vector<LooseFrame> FramesIn(ByteView rest) {
  std::vector<LooseFrame> frames;
  while (const std::optional<FrameHeader> header = ParseFrameHeader(rest)) {
    if (header->size > rest.size() - kFrameHeaderSize) break;
    const ByteView payload = rest.subspan(kFrameHeaderSize, header->size);
    frames.push_back({header->kind, {payload.begin(), payload.end()}});
    rest = rest.subspan(kFrameHeaderSize + payload.size());
  }
  return frames;
}

// Moving bytes would break every pointer and offset behind them, so this changes a few in place.
void MutateInPlace(std::span<std::byte> bytes, Random& random) {
  if (bytes.empty()) return;
  const std::size_t start = random() % bytes.size() / 4 * 4;
  const auto part =
      bytes.subspan(start, std::min<std::size_t>(4 << (random() % 4), bytes.size() - start));
  constexpr std::array<std::uint64_t, 6> kEdges{0, 1, 2, 1 << 16, 1ULL << 40, ~0ULL};
  if (random() % 3 == 0) {
    std::memcpy(part.data(), &kEdges[random() % kEdges.size()],
                std::min<std::size_t>(part.size(), 8));
  } else {
    LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(part.data()), part.size(), part.size());
  }
}

Bytes Unpacked(ByteView payload) {
  Bytes bytes(std::min<std::uint64_t>(DecompressedSize(payload), 1 << 22));
  Decompress(payload, bytes);
  return bytes;
}

// Changes, drops, repeats or moves one record.
Bytes MutateRecords(ByteView payload, Random& random) {
  const Bytes bytes = Unpacked(payload);
  std::vector<Bytes> records;
  for (ByteView rest = bytes; !rest.empty(); rest = rest.subspan(records.back().size())) {
    const ByteView record = Slice(rest, 0, 8 + (8ULL * Load<std::uint32_t>(rest, 4)));
    records.emplace_back(record.begin(), record.end());
  }
  if (records.empty()) return {};
  Bytes& chosen = records[random() % records.size()];
  Bytes& other = records[random() % records.size()];
  const auto how = random() % 12;
  if (how == 0) chosen.clear();
  if (how == 1) Append(other, Bytes(chosen));
  if (how == 2) chosen.swap(other);
  // A record's numbers come first, and its long texts and lists last.
  const std::span body = std::span(chosen).subspan(std::min<std::size_t>(16, chosen.size()));
  if (how > 2)
    MutateInPlace(how > 7 ? body : body.first(std::min<std::size_t>(body.size(), 192)), random);
  Bytes joined;
  for (const Bytes& record : records) Append(joined, record);
  const ByteView packed = Compress(joined, Effort::kThorough);
  return {packed.begin(), packed.end()};
}

// It keeps its name, so readers take it for the module, source, threads or memory that it was.
Bytes MutateChunk(ByteView payload, Random& random) {
  const ByteView name = Slice(payload, 0, sizeof(Fingerprint));
  Bytes room(kChunkSize);
  const std::span<std::byte> chunk = DecodeChunk(payload.subspan(name.size()), room);
  MutateInPlace(chunk, random);
  Bytes out(name.begin(), name.end());
  if (!chunk.empty()) EncodeChunk(chunk, Content::kMemory, out);
  return out;
}

void Mutate(LooseFrame& frame, Random& random) {
  constexpr std::array kOfRecords{FrameKind::kDefinitions, FrameKind::kTimeline,
                                  FrameKind::kKeyFrame, FrameKind::kTimings, FrameKind::kIndex};
  const bool inside = random() % 8 != 0;
  try {
    if (inside && frame.kind == FrameKind::kChunk) {
      frame.payload = MutateChunk(frame.payload, random);
    } else if (inside && std::ranges::count(kOfRecords, frame.kind) != 0) {
      frame.payload = MutateRecords(frame.payload, random);
    } else {
      MutateInPlace(frame.payload, random);
    }
  } catch (const Error&) {
    MutateInPlace(frame.payload, random);
  }
}

Counts CountsOf(const LooseFrame& frame) try {
  Counts counts;
  const Records events(frame.kind == FrameKind::kTimeline ? Unpacked(frame.payload) : Bytes());
  for (std::size_t i = 0; i < events.size(); ++i) counts.Add(events.Get<schema::Event>(i));
  return counts;
} catch (const Error&) {
  return {};
} catch (const kj::Exception&) {
  return {};
}

void AppendFrame(const LooseFrame& frame, Bytes& out) {
  const std::size_t begun = BeginFrame(out);
  Append(out, frame.payload);
  EndFrame(out, begun, frame.kind);
}

}  // namespace

Bytes MutateTape(ByteView tape, unsigned seed) {
  using enum FrameKind;
  Random random(seed);
  std::vector<LooseFrame> frames = FramesIn(tape.subspan(std::min(tape.size(), kFileHeaderSize)));
  std::erase_if(frames, [](const LooseFrame& frame) {
    return frame.kind == kChunkTable || frame.kind == kIndex || frame.kind == kTail;
  });
  // Chunks outnumber all else, so a kind is chosen first.
  constexpr std::array kKinds{
      kTimeline, kTimeline, kTimeline, kTimeline, kTimeline, kDefinitions, kDefinitions, kChunk,
      kChunk,    kChunk,    kTimings,  kKeyFrame, kArchived, kUses,        kChunkTable,  kIndex};
  const FrameKind kind = kKinds[random() % kKinds.size()];
  std::vector<LooseFrame*> candidates;
  for (LooseFrame& frame : frames) {
    if (frame.kind == kind) candidates.push_back(&frame);
  }
  if (!candidates.empty()) {
    Mutate(*candidates[random() % candidates.size()], random);
  } else if (!frames.empty() && kind != kChunkTable && kind != kIndex) {
    LooseFrame& any = frames[random() % frames.size()];
    // The samples are too short to have key frames.
    if (kind == kKeyFrame && any.kind == kTimeline) {
      frames.insert(frames.begin() + (&any - frames.data()), {kKeyFrame, Bytes(any.payload)});
    } else {
      Mutate(any, random);
    }
  }

  Bytes out = FileHeader();
  std::vector<Section> sections;
  std::vector<ChunkLocation> table;
  for (const LooseFrame& frame : frames) {
    if (frame.kind != kChunk) {
      sections.push_back({.kind = frame.kind, .offset = out.size(), .counts = CountsOf(frame)});
    } else if (frame.payload.size() >= sizeof(Fingerprint)) {
      table.push_back({.low = Load<std::uint64_t>(frame.payload), .offset = out.size()});
    }
    AppendFrame(frame, out);
  }
  Bytes end;
  sections.push_back({.kind = kChunkTable, .offset = out.size()});
  AppendChunkTable(table, end);
  AppendIndex(sections, out.size() + end.size(), end);
  for (LooseFrame& frame : FramesIn(end)) {
    if (frame.kind == kind) Mutate(frame, random);
    AppendFrame(frame, out);
  }
  if (random() % 16 == 0) MutateInPlace(out, random);
  if (random() % 32 == 0) out.resize(1 + (random() % out.size()));
  return out;
}

std::size_t Deliver(ByteView mutated, std::uint8_t* data, std::size_t size, std::size_t most) {
  if (mutated.size() > most) return size;
  std::ranges::copy(mutated, reinterpret_cast<std::byte*>(data));
  return mutated.size();
}

}  // namespace warptape::testing
