// Where a tape's frames are. A finished tape ends with this; for any other it is rebuilt by
// walking the frames, which is why a tape cut at any byte still opens.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/frame.h"
#include "formats/record.h"

namespace warptape {

struct Counts {
  std::uint64_t stops = 0;
  std::uint64_t operations = 0;
  std::uint64_t launches = 0;

  void Add(schema::Event::Reader event);
  Counts& operator+=(const Counts& other);
  friend bool operator==(const Counts&, const Counts&) = default;
};

struct Section {
  FrameKind kind{};
  std::uint64_t offset = 0;
  Counts counts;

  friend bool operator==(const Section&, const Section&) = default;
};

// One entry of a chunk table. Half a fingerprint finds the frame, which holds the whole.
struct ChunkLocation {
  std::uint64_t low;
  std::uint64_t offset;

  friend auto operator<=>(const ChunkLocation&, const ChunkLocation&) = default;
};

struct TapeIndex {
  std::vector<Section> sections;
  // Only after a walk: every chunk, sorted.
  std::vector<ChunkLocation> chunks;
  // Only after a walk: why it ended before a tail frame.
  std::optional<std::string> flaw;
  // Only after a walk: the offset of the first header that it had to mend.
  std::optional<std::uint64_t> mended;
};

// Appends the index and tail frames to `out`, which will be written at `offset`.
void AppendIndex(const std::vector<Section>& sections, std::uint64_t offset, Bytes& out);
// Nothing, where the file does not end with an intact index.
[[nodiscard]] std::optional<TapeIndex> ReadIndex(const File& file);
[[nodiscard]] TapeIndex WalkFrames(const File& file);
// Checks the file's header, and then takes whichever of the two applies.
[[nodiscard]] TapeIndex IndexOf(const File& file);
// Sorts `table`, and appends it to `out` as a frame.
void AppendChunkTable(std::vector<ChunkLocation>& table, Bytes& out);
// Each is sorted. Where one is damaged, a walk over the frames stands in for them all.
[[nodiscard]] std::vector<std::vector<ChunkLocation>> ReadChunkTables(const File& file,
                                                                      const TapeIndex& index);

// A frame of compressed records.
void AppendRecordsFrame(ByteView records, FrameKind kind, Bytes& out);
[[nodiscard]] std::shared_ptr<const Records> ReadRecordsFrame(const File& file,
                                                              std::uint64_t offset, FrameKind kind);
// The bytes of records that it claims, found without decompressing them.
[[nodiscard]] std::uint64_t SizeOfRecords(const File& file, const Section& section);

}  // namespace warptape
