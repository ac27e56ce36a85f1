#include "formats/frame.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/checksum.h"
#include "formats/input_limits.h"

namespace warptape {
namespace {

// As in PNG, the high bit and the line ending expose a transfer in text mode.
constexpr std::string_view kMagic = "\x89WTAPE\r\n";

std::uint32_t ShortChecksum(ByteView bytes) { return static_cast<std::uint32_t>(Checksum(bytes)); }

// Both kinds of header end with the short checksum of all that comes before it.
bool IsIntact(ByteView header) {
  const std::size_t checked = header.size() - sizeof(std::uint32_t);
  return Load<std::uint32_t>(header, checked) == ShortChecksum(header.first(checked));
}

}  // namespace

Bytes FileHeader() {
  Bytes header(kFileHeaderSize - sizeof(std::uint32_t));
  std::memcpy(header.data(), kMagic.data(), kMagic.size());
  std::memcpy(&header[kMagic.size()], &kFormatVersion, sizeof kFormatVersion);
  Append(header, BytesOf(ShortChecksum(header)));
  return header;
}

void CheckFileHeader(const File& file) {
  Bytes header(std::min<std::uint64_t>(file.size(), kFileHeaderSize));
  file.Read(0, header);
  if (header.empty()) throw Error(ErrorKind::kNotOurs, "{} is empty, not a tape", file.name());
  // A later version changes the checksum too.
  const Bytes ours = FileHeader();
  if (std::inner_product(header.begin(), header.end(), ours.begin(), std::size_t{0}, std::plus(),
                         std::equal_to()) >= kFileHeaderSize - 1 &&
      header.size() == kFileHeaderSize) {
    return;
  }
  if (!kMagic.starts_with(AsText(header).substr(0, kMagic.size()))) {
    const bool importable =
        AsText(header).starts_with("\177ELF") || AsText(header).starts_with("\x93NUMPY");
    throw Error(ErrorKind::kNotOurs, "{} is not a tape{}", file.name(),
                importable ? ". 'warptape import' makes one of a core dump or a .npy file." : "");
  }
  if (header.size() < kFileHeaderSize) {
    throw Error(ErrorKind::kDamaged, "{} is cut short inside its header", file.name());
  }
  if (!IsIntact(header)) throw DamageAt(file, 0, "its header fails its checksum");
  const auto version = Load<std::uint32_t>(header, kMagic.size());
  if (version > kFormatVersion) {
    throw Error(ErrorKind::kTooNew,
                "{} uses tape format {}; this warptape reads up to {}. Upgrade warptape.",
                file.name(), version, kFormatVersion);
  }
}

std::size_t BeginFrame(Bytes& out) {
  out.resize(out.size() + kFrameHeaderSize);
  return out.size() - kFrameHeaderSize;
}

void EndFrame(Bytes& out, std::size_t begun, FrameKind kind) {
  const ByteView payload = ByteView(out).subspan(begun + kFrameHeaderSize);
  const FrameHeader header{.kind = kind,
                           .size = static_cast<std::uint32_t>(payload.size()),
                           .checksum = Checksum(payload)};
  const std::uint32_t check = ShortChecksum(BytesOf(header));
  static_assert(sizeof header + sizeof check == kFrameHeaderSize);
  std::memcpy(&out[begun], &header, sizeof header);
  std::memcpy(&out[begun + sizeof header], &check, sizeof check);
}

std::optional<FrameHeader> ParseFrameHeader(ByteView bytes) {
  if (bytes.size() < kFrameHeaderSize || !IsIntact(bytes.first(kFrameHeaderSize))) return {};
  return Load<FrameHeader>(bytes);
}

std::optional<FrameHeader> MendFrameHeader(ByteView bytes) {
  if (const std::optional<FrameHeader> header = ParseFrameHeader(bytes)) return header;
  auto guess = Load<std::array<std::uint8_t, kFrameHeaderSize>>(bytes);
  for (std::uint8_t& byte : guess) {
    // The last of these steps puts the byte back.
    for (int step = 0; step < 256; ++step) {
      ++byte;
      if (const std::optional<FrameHeader> header = ParseFrameHeader(BytesOf(guess))) return header;
    }
  }
  return {};
}

void ReadFrame(const File& file, std::uint64_t offset, FrameKind kind, Bytes& payload) {
  // Asking for the file's size would slow the reading of chunks, which are smaller than this.
  constexpr std::uint32_t kTakenOnTrust = 128 << 10;
  std::array<std::byte, kFrameHeaderSize> bytes{};
  file.Read(offset, bytes);
  const std::optional<FrameHeader> header = MendFrameHeader(bytes);
  if (!header || header->kind != kind) throw DamageAt(file, offset, "a frame's header is wrong");
  if (header->size > kTakenOnTrust) {
    limit::kFrame.Check(header->size, file.name());
    if (offset + header->size > file.size()) throw DamageAt(file, offset, "a frame is cut short");
  }
  payload.resize(header->size);
  file.Read(offset + kFrameHeaderSize, payload);
  if (Checksum(payload) != header->checksum) {
    throw DamageAt(file, offset, "a frame fails its checksum");
  }
}

Error DamageAt(const File& file, std::uint64_t offset, std::string_view what) {
  return {ErrorKind::kDamaged, "{} is damaged at byte {}: {}", file.name(), offset, what};
}

}  // namespace warptape
