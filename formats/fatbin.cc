#include "formats/fatbin.h"

#include <lz4.h>

#include <algorithm>

#include "formats/compression.h"
#include "formats/elf.h"
#include "formats/input_limits.h"
#include "formats/scan.h"

namespace warptape {
namespace {

// NVIDIA does not document this; the tests check it against what nvcc writes.
struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpacked_size;
};
constexpr std::uint16_t kPtxEntry = 1;
constexpr std::uint16_t kCubinEntry = 2;
constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;

PackedImage BareImage(ByteView module) {
  PackedImage image{.is_ptx = !Elf::Recognises(module), .stored = module, .size = module.size()};
  if (!image.is_ptx) {
    const Elf elf(module);
    image.architecture = (elf.abi_version() < 8 ? elf.flags() : elf.flags() >> 8) & 0xff;
    return image;
  }
  constexpr std::string_view kTarget = ".target sm_";
  const std::string_view text = AsText(module);
  if (const std::size_t at = text.find(kTarget); at != std::string_view::npos) {
    std::string_view digits = text.substr(at + kTarget.size());
    image.architecture = TakeNumber<decltype(image.architecture)>(digits).value_or(0);
  }
  return image;
}

std::vector<PackedImage> Entries(ByteView module) {
  const auto header = Load<FatbinHeader>(module);
  std::vector<PackedImage> images;
  for (ByteView rest = Slice(module, header.header_size, header.body_size); !rest.empty();) {
    const auto entry = Load<EntryHeader>(rest);
    if (entry.header_size < sizeof entry) throw Error(ErrorKind::kDamaged, "a fat binary is wrong");
    const ByteView payload = Slice(rest, entry.header_size, entry.padded_size);
    rest = rest.subspan(entry.header_size + payload.size());
    if (entry.kind != kPtxEntry && entry.kind != kCubinEntry) continue;
    PackedImage image{.is_ptx = entry.kind == kPtxEntry,
                      .architecture = entry.architecture,
                      .stored = payload,
                      .size = payload.size()};
    if ((entry.flags & (kLz4Flag | kZstdFlag)) != 0) {
      using enum PackedImage::Packing;
      image.packing = (entry.flags & kZstdFlag) != 0 ? kZstd : kLz4;
      image.stored = Slice(payload, 0, entry.compressed_size);
      image.size = entry.unpacked_size;
    }
    images.push_back(image);
  }
  return images;
}

}  // namespace

Bytes PackedImage::Unpack() const {
  limit::kStoredFile.Check(size);
  if (packing == Packing::kPlain) return {stored.begin(), stored.end()};
  // Before any memory is taken. LZ4 cannot pack so well, and zstd does it only to long runs.
  if (size / 256 > stored.size() &&
      (packing == Packing::kLz4 || DecompressedSize(stored) != size)) {
    throw Error(ErrorKind::kDamaged, "a module claims the wrong size");
  }
  Bytes bytes(size);
  if (packing == Packing::kZstd) {
    Decompress(stored, bytes);
  } else if (LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()),
                                 reinterpret_cast<char*>(bytes.data()),
                                 static_cast<int>(stored.size()), static_cast<int>(size)) < 0) {
    throw Error(ErrorKind::kDamaged, "a module does not decompress");
  }
  return bytes;
}

std::vector<PackedImage> ImagesIn(ByteView module) {
  if (Load<std::uint32_t>(module) != kFatbinMagic) return {BareImage(module)};
  return Entries(module);
}

std::vector<PackedImage> ImagesFor(ByteView module, std::uint32_t architecture) {
  if (Load<std::uint32_t>(module) != kFatbinMagic) return {BareImage(module)};
  return ImagesThatRun(Entries(module), architecture);
}

std::vector<PackedImage> ImagesThatRun(std::vector<PackedImage> images,
                                       std::uint32_t architecture) {
  // Machine code runs only within its own generation.
  std::erase_if(images, [&](const PackedImage& image) {
    return image.architecture > architecture ||
           (!image.is_ptx && image.architecture / 10 != architecture / 10);
  });
  std::ranges::stable_sort(images, std::ranges::greater{}, [](const PackedImage& image) {
    return std::pair(!image.is_ptx, image.architecture);
  });
  return images;
}

}  // namespace warptape
