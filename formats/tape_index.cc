#include "formats/tape_index.h"

#include <algorithm>
#include <array>

#include "formats/compression.h"
#include "formats/ids.h"
#include "formats/input_limits.h"

namespace warptape {
namespace {

constexpr std::size_t kTailSize = kFrameHeaderSize + sizeof(std::uint64_t);

// Notes the frame at `offset` in `index`. Its first bytes are in `start`.
void TakeFrame(const File& file, std::uint64_t offset, FrameKind kind, ByteView start,
               TapeIndex& index) {
  if (kind == FrameKind::kChunk) {
    index.chunks.push_back({.low = Load<std::uint64_t>(start, kFrameHeaderSize), .offset = offset});
    return;
  }
  if (kind == FrameKind::kIndex || kind == FrameKind::kTail) return;
  Section section{.kind = kind, .offset = offset, .counts = {}};
  if (kind == FrameKind::kTimeline) {
    const auto events = ReadRecordsFrame(file, offset, kind);
    for (std::size_t i = 0; i < events->size(); ++i) {
      section.counts.Add(events->Get<schema::Event>(i));
    }
  }
  index.sections.push_back(section);
}

// An index that lists a frame twice would multiply the work that a small file causes.
std::optional<TapeIndex> ParseIndex(schema::Index::Reader record, std::uint64_t own_offset) {
  TapeIndex index;
  std::uint64_t earliest = kFileHeaderSize;
  for (const auto section : record.getSections()) {
    if (section.getOffset() < earliest || section.getOffset() >= own_offset) return {};
    earliest = section.getOffset() + kFrameHeaderSize;
    index.sections.push_back({.kind = FrameKind{section.getKind()},
                              .offset = section.getOffset(),
                              .counts = {.stops = section.getStops(),
                                         .operations = section.getOperations(),
                                         .launches = section.getLaunches()}});
  }
  return index;
}

// The header of the frame at `offset`, whose first bytes are in `start`.
FrameHeader HeaderAt(const File& file, std::uint64_t offset, ByteView start, TapeIndex& index) {
  if (const std::optional<FrameHeader> header = ParseFrameHeader(start)) return *header;
  const std::optional<FrameHeader> header = MendFrameHeader(start);
  if (!header) throw DamageAt(file, offset, "a frame's header is wrong");
  Bytes confirmed;
  ReadFrame(file, offset, header->kind, confirmed);
  index.mended = index.mended.value_or(offset);
  return *header;
}

// Runs `unpack` on a frame's payload, and says where any damage in it is.
template <typename Unpack>
auto WithPayload(const File& file, std::uint64_t offset, FrameKind kind, const Unpack& unpack) {
  Bytes payload;
  ReadFrame(file, offset, kind, payload);
  try {
    const std::uint64_t size = DecompressedSize(payload);
    limit::kFrameRecords.Check(size);
    return unpack(payload, size);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw error.In(file.name());
    throw DamageAt(file, offset, error.what());
  }
}

}  // namespace

void Counts::Add(schema::Event::Reader event) {
  if (event.isStop()) ++stops;
  if (!event.isOperation()) return;
  ++operations;
  if (event.getOperation().isLaunch() && event.getOperation().getError() == 0) ++launches;
}

Counts& Counts::operator+=(const Counts& other) {
  stops += other.stops;
  operations += other.operations;
  launches += other.launches;
  return *this;
}

void AppendIndex(const std::vector<Section>& sections, std::uint64_t offset, Bytes& out) {
  Draft<schema::Index> index;
  auto list = index->initSections(static_cast<unsigned>(sections.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    list[i].setKind(Number(sections[i].kind));
    list[i].setOffset(sections[i].offset);
    list[i].setStops(static_cast<std::uint32_t>(sections[i].counts.stops));
    list[i].setOperations(static_cast<std::uint32_t>(sections[i].counts.operations));
    list[i].setLaunches(static_cast<std::uint32_t>(sections[i].counts.launches));
  }
  Bytes record;
  AppendRecord(record, index->asReader());
  AppendRecordsFrame(record, FrameKind::kIndex, out);
  const std::size_t tail = BeginFrame(out);
  Append(out, BytesOf(offset));
  EndFrame(out, tail, FrameKind::kTail);
}

std::optional<TapeIndex> ReadIndex(const File& file) {
  if (file.size() < kFileHeaderSize + kTailSize) return {};
  try {
    Bytes tail;
    ReadFrame(file, file.size() - kTailSize, FrameKind::kTail, tail);
    const auto offset = Load<std::uint64_t>(tail);
    const auto records = ReadRecordsFrame(file, offset, FrameKind::kIndex);
    if (records->size() != 1) return {};
    return ParseIndex(records->Get<schema::Index>(0), offset);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    return {};
  }
}

TapeIndex WalkFrames(const File& file) {
  TapeIndex index;
  const std::uint64_t size = file.size();
  std::uint64_t offset = kFileHeaderSize;
  std::array<std::byte, kTailSize> start{};
  try {
    bool ended = false;
    while (!ended && size - offset >= start.size()) {
      file.Read(offset, start);
      const FrameHeader header = HeaderAt(file, offset, start, index);
      limit::kFrame.Check(header.size, file.name());
      if (size - offset - kFrameHeaderSize < header.size) break;
      TakeFrame(file, offset, header.kind, start, index);
      offset += kFrameHeaderSize + header.size;
      ended = header.kind == FrameKind::kTail;
    }
    if (!ended) {
      index.flaw = fmt::format("{} is cut short: whatever came after byte {} is missing",
                               file.name(), offset);
    } else if (offset != size) {
      throw DamageAt(file, offset, "other data follows the end of the tape");
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    index.flaw = error.what();
  }
  std::ranges::sort(index.chunks);
  return index;
}

TapeIndex IndexOf(const File& file) {
  CheckFileHeader(file);
  if (std::optional<TapeIndex> index = ReadIndex(file)) return *std::move(index);
  return WalkFrames(file);
}

void AppendChunkTable(std::vector<ChunkLocation>& table, Bytes& out) {
  std::ranges::sort(table);
  const std::size_t begun = BeginFrame(out);
  Append(out, std::as_bytes(std::span(table)));
  EndFrame(out, begun, FrameKind::kChunkTable);
}

std::vector<std::vector<ChunkLocation>> ReadChunkTables(const File& file, const TapeIndex& index) {
  if (!index.chunks.empty()) return {index.chunks};
  std::vector<std::vector<ChunkLocation>> tables;
  Bytes payload;
  std::uint64_t end = 0;
  try {
    for (const Section& section : index.sections) {
      if (section.kind != FrameKind::kChunkTable) continue;
      if (section.offset < end) throw DamageAt(file, section.offset, "two frames overlap");
      ReadFrame(file, section.offset, section.kind, payload);
      end = section.offset + kFrameHeaderSize + payload.size();
      const std::span table = tables.emplace_back(payload.size() / sizeof(ChunkLocation));
      std::copy_n(payload.begin(), table.size_bytes(), std::as_writable_bytes(table).begin());
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    TapeIndex walked = WalkFrames(file);
    if (walked.flaw) throw;
    return {std::move(walked.chunks)};
  }
  return tables;
}

void AppendRecordsFrame(ByteView records, FrameKind kind, Bytes& out) {
  limit::kFrameRecords.Check(records.size(), "one step of the program");
  const std::size_t begun = BeginFrame(out);
  Append(out, Compress(records, Effort::kThorough));
  EndFrame(out, begun, kind);
}

std::shared_ptr<const Records> ReadRecordsFrame(const File& file, std::uint64_t offset,
                                                FrameKind kind) {
  return WithPayload(file, offset, kind, [](ByteView payload, std::uint64_t size) {
    Bytes records(size);
    Decompress(payload, records);
    return std::make_shared<const Records>(std::move(records));
  });
}

std::uint64_t SizeOfRecords(const File& file, const Section& section) {
  return WithPayload(file, section.offset, section.kind,
                     [](ByteView, std::uint64_t size) { return size; });
}

}  // namespace warptape
