// The tape's outer layer: a file header, then frames that delimit and check themselves.
// A frame's header has its own checksum, which tells a cut file from a damaged length, and
// mends a header in which one byte is wrong.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/bytes.h"
#include "formats/file.h"

namespace warptape {

inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::size_t kFileHeaderSize = 16;
inline constexpr std::size_t kFrameHeaderSize = 20;

// Four letters each, as they appear in a hex dump. Readers skip kinds that they do not know.
enum class FrameKind : std::uint32_t {
  kDefinitions = 0x53464544,  // DEFS
  kTimeline = 0x53545645,     // EVTS
  kKeyFrame = 0x4659454b,     // KEYF
  kTimings = 0x454d4954,      // TIME
  kChunk = 0x4b4e4843,        // CHNK
  kChunkTable = 0x42415443,   // CTAB
  kArchived = 0x48435241,     // ARCH
  kUses = 0x53455355,         // USES
  kIndex = 0x58444e49,        // INDX
  kTail = 0x4c494154,         // TAIL
};

struct FrameHeader {
  FrameKind kind;
  std::uint32_t size;
  std::uint64_t checksum;
};

[[nodiscard]] Bytes FileHeader();
// Throws kNotOurs, kTooNew or kDamaged, but lets one wrong byte pass.
void CheckFileHeader(const File& file);

// A frame is built in place: begin it, append its payload to `out`, and end it.
[[nodiscard]] std::size_t BeginFrame(Bytes& out);
void EndFrame(Bytes& out, std::size_t begun, FrameKind kind);

// Nothing, where `bytes` do not start with an intact header.
[[nodiscard]] std::optional<FrameHeader> ParseFrameHeader(ByteView bytes);
// The header that differs from `bytes` in at most one byte. Its payload's checksum must confirm it.
[[nodiscard]] std::optional<FrameHeader> MendFrameHeader(ByteView bytes);
// Replaces `payload` with that of the frame at `offset`, or throws kDamaged.
void ReadFrame(const File& file, std::uint64_t offset, FrameKind kind, Bytes& payload);

[[nodiscard]] Error DamageAt(const File& file, std::uint64_t offset, std::string_view what);

}  // namespace warptape
