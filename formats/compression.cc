#include "formats/compression.h"

#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_c_literalCompressionMode.
#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <memory>

#include "formats/ids.h"

namespace warptape {
namespace {

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;

Compressor MakeCompressor(Effort effort) {
  Compressor compressor(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const auto set = [&](ZSTD_cParameter name, int value) {
    ZSTD_CCtx_setParameter(compressor.get(), name, value);
  };
  if (effort == Effort::kThorough) {
    set(ZSTD_c_compressionLevel, 1);
    return compressor;
  }
  // A negative level is the number of bytes that the search skips at each step.
  set(ZSTD_c_compressionLevel, -30);
  set(ZSTD_c_minMatch, 7);
  set(ZSTD_c_hashLog, 11);
  set(ZSTD_c_literalCompressionMode,
      effort == Effort::kRepeatsOnly ? ZSTD_ps_disable : ZSTD_ps_enable);
  return compressor;
}

}  // namespace

ByteView Compress(ByteView bytes, Effort effort) {
  return CompressBelow(bytes, effort, ZSTD_compressBound(bytes.size()) + 1).value();
}

std::optional<ByteView> CompressBelow(ByteView bytes, Effort effort, std::size_t limit) {
  thread_local const std::array kCompressors{MakeCompressor(Effort::kRepeatsOnly),
                                             MakeCompressor(Effort::kRepeatsAndEntropy),
                                             MakeCompressor(Effort::kThorough)};
  thread_local Bytes out;
  out.resize(std::max(out.size(), limit));
  const std::size_t size = ZSTD_compress2(kCompressors[Number(effort)].get(), out.data(), limit - 1,
                                          bytes.data(), bytes.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return {};
  if (ZSTD_isError(size) != 0) {
    throw Error(ErrorKind::kSystem, "cannot compress: {}", ZSTD_getErrorName(size));
  }
  return ByteView(out).first(size);
}

std::uint64_t DecompressedSize(ByteView frame) {
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) {
    throw Error(ErrorKind::kDamaged, "compressed data does not give its size");
  }
  return size;
}

void Decompress(ByteView frame, std::span<std::byte> out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(kContext.get(), out.data(), out.size(), frame.data(), frame.size()) !=
      out.size()) {
    throw Error(ErrorKind::kDamaged, "compressed data does not decompress to its stated size");
  }
}

}  // namespace warptape
