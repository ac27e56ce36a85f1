#include "formats/chunk_codec.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "formats/fingerprint.h"
#include "tests/support/sample_data.h"

namespace warptape::testing {
namespace {

Bytes Encode(ByteView chunk, Content content = Content::kMemory) {
  Bytes encoded;
  EncodeChunk(chunk, content, encoded);
  return encoded;
}

double Ratio(const Bytes& chunk) {
  return static_cast<double>(chunk.size()) / static_cast<double>(Encode(chunk).size());
}

Bytes Ramp() {
  return Elements(kChunkSize / 4, [i = 0]() mutable { return i++; });
}

TEST(ChunkCodec, EveryKindOfContentComesBackAtEveryLength) {
  std::mt19937 random(1);
  for (const Bytes& whole :
       {Noise(kChunkSize, 1), Normal<float>(kChunkSize / 4, 2), Ramp(),
        Normal<double>(kChunkSize / 8, 3), NormalBf16(kChunkSize / 2, 4), Bytes(kChunkSize)}) {
    std::vector<std::size_t> sizes{1, 2, 7, 4095, 4096, 4097, kChunkSize - 1, kChunkSize};
    for (int i = 0; i < 20; ++i) sizes.push_back(1 + (random() % kChunkSize));
    for (const std::size_t size : sizes) {
      for (const Content content : {Content::kMemory, Content::kFile}) {
        const ByteView chunk = ByteView(whole).first(size);
        Bytes out(kChunkSize);
        EXPECT_EQ(AsText(DecodeChunk(Encode(chunk, content), out)), AsText(chunk)) << size;
      }
    }
  }
}

TEST(ChunkCodec, DenseFloatsShrinkByTheirExponents) {
  EXPECT_GT(Ratio(Normal<float>(kChunkSize / 4, 1)), 1.18);
  EXPECT_GT(Ratio(NormalBf16(kChunkSize / 2, 1)), 1.46);
  EXPECT_GT(Ratio(Normal<double>(kChunkSize / 8, 1)), 1.08);
}

TEST(ChunkCodec, FloatsFarFromTheRestComeBack) {
  std::mt19937 random(1);
  for (const Bytes& dense : {Normal<float>(kChunkSize / 4, 1), NormalBf16(kChunkSize / 2, 2),
                             Normal<double>(kChunkSize / 8, 3)}) {
    Bytes chunk = dense;
    for (int round = 0; round < 100; ++round) {
      // The top byte of an element. Most are made tiny, and in the end some huge.
      chunk[(random() % kChunkSize) | 7] = std::byte(random() & (round < 90 ? 0xbf : 0xff));
      Bytes out(kChunkSize);
      ASSERT_EQ(AsText(DecodeChunk(Encode(chunk), out)), AsText(chunk)) << round;
    }
  }
}

TEST(ChunkCodec, RegularContentShrinksToLittle) {
  EXPECT_GT(Ratio(Bytes(kChunkSize)), 300);
  EXPECT_GT(Ratio(Ramp()), 10);
  Bytes tiled;
  while (tiled.size() < kChunkSize) Append(tiled, Noise(512, 1));
  EXPECT_GT(Ratio(tiled), 4);
}

TEST(ChunkCodec, NoiseGrowsOnlyByAHeader) {
  EXPECT_LE(Encode(Noise(kChunkSize, 1)).size(), kChunkSize + 40);
}

TEST(ChunkCodec, ACutChunkIsRefused) {
  const Bytes encoded = Encode(Normal<float>(2001, 1));
  Bytes out(kChunkSize);
  for (std::size_t size = 0; size < encoded.size(); size += 7) {
    EXPECT_THROW(DecodeChunk(ByteView(encoded).first(size), out), Error) << size;
  }
  EXPECT_THROW(DecodeChunk(encoded, std::span(out).first(8000)), Error);
  // This one ends with its strays.
  const Bytes packed = Encode(Normal<float>(kChunkSize / 4, 1));
  for (std::size_t lost = 1; lost < 40; ++lost) {
    EXPECT_THROW(DecodeChunk(ByteView(packed).first(packed.size() - lost), out), Error) << lost;
  }
}

}  // namespace
}  // namespace warptape::testing
