// The steps of XXH3-128 with its default secret and no seed, for the GPU, where libxxhash cannot
// run. They also compile for the host, so that they are checked against it without a GPU.
#pragma once

#include <cstdint>

#include "formats/fingerprint.h"

#ifdef __CUDACC__
#define WARPTAPE_ANYWHERE __host__ __device__ inline
#else
#define WARPTAPE_ANYWHERE inline
#endif

namespace warptape::xxh3 {

using U64 = std::uint64_t;
using Pointer = const unsigned char*;

inline constexpr unsigned kSecretSize = 192;
inline constexpr unsigned kLongestShort = 240;
// A long input is cut into stripes of eight 64-bit lanes, and sixteen stripes make a row.
inline constexpr unsigned kLanes = 8;
inline constexpr unsigned kStripeSize = 64;
inline constexpr unsigned kStripesPerRow = 16;
// Where in the secret the keys for the last stripe and for the scramble begin.
inline constexpr unsigned kLastStripeKey = 121;
inline constexpr unsigned kScrambleKey = 128;

inline constexpr U64 kSmall1 = 0x9E3779B1;
inline constexpr U64 kSmall2 = 0x85EBCA77;
inline constexpr U64 kSmall3 = 0xC2B2AE3D;
inline constexpr U64 kPrime1 = 0x9E3779B185EBCA87;
inline constexpr U64 kPrime2 = 0xC2B2AE3D27D4EB4F;
inline constexpr U64 kPrime3 = 0x165667B19E3779F9;
inline constexpr U64 kPrime4 = 0x85EBCA77C2B2AE63;
inline constexpr U64 kPrime5 = 0x27D4EB2F165667C5;

// Little-endian, at any alignment.
WARPTAPE_ANYWHERE U64 Read(Pointer bytes, unsigned size = 8) {
  U64 value = 0;
  for (unsigned i = 0; i < size; ++i) value |= U64{bytes[i]} << (8 * i);
  return value;
}

WARPTAPE_ANYWHERE U64 ReverseBytes(U64 value) {
  U64 reversed = 0;
  for (unsigned i = 0; i < 64; i += 8) reversed = (reversed << 8) | ((value >> i) & 0xff);
  return reversed;
}

WARPTAPE_ANYWHERE Fingerprint Multiply(U64 a, U64 b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return {static_cast<U64>(product), static_cast<U64>(product >> 64)};
}

WARPTAPE_ANYWHERE U64 Fold(U64 a, U64 b, Pointer key) {
  const Fingerprint product = Multiply(a ^ Read(key), b ^ Read(key + 8));
  return product.low ^ product.high;
}

WARPTAPE_ANYWHERE U64 Shift(U64 value, unsigned bits) { return value ^ (value >> bits); }
WARPTAPE_ANYWHERE U64 Avalanche(U64 value) {
  return Shift(Shift(value, 37) * 0x165667919E3779F9, 32);
}
WARPTAPE_ANYWHERE U64 ClassicAvalanche(U64 value) {
  return Shift(Shift(Shift(value, 33) * kPrime2, 29) * kPrime3, 32);
}
// Two neighbouring fields of the secret, combined.
WARPTAPE_ANYWHERE U64 Flip(Pointer key, unsigned size) {
  return Read(key, size) ^ Read(key + size, size);
}

WARPTAPE_ANYWHERE Fingerprint HashUpTo16(Pointer input, unsigned length, Pointer secret) {
  if (length <= 3) {
    const U64 packed =
        input[length - 1] | (length << 8) | (U64{input[0]} << 16) | (U64{input[length / 2]} << 24);
    const U64 reversed = ReverseBytes(packed) >> 32;
    const U64 rotated = ((reversed << 13) | (reversed >> 19)) & 0xffffffff;
    return {ClassicAvalanche(packed ^ Flip(secret, 4)),
            ClassicAvalanche(rotated ^ Flip(secret + 8, 4))};
  }
  if (length <= 8) {
    const U64 ends = Read(input, 4) | (Read(input + length - 4, 4) << 32);
    const Fingerprint product = Multiply(ends ^ Flip(secret + 16, 8), kPrime1 + (U64{length} * 4));
    const U64 high = product.high + (product.low << 1);
    return {Shift(Shift(product.low ^ (high >> 3), 35) * 0x9FB21C651E98DF25, 28), Avalanche(high)};
  }
  const U64 last = Read(input + length - 8);
  const Fingerprint first = Multiply(Read(input) ^ last ^ Flip(secret + 32, 8), kPrime1);
  const U64 keyed = last ^ Flip(secret + 48, 8);
  const U64 high = first.high + keyed + ((keyed & 0xffffffff) * (kSmall2 - 1));
  const Fingerprint second =
      Multiply((first.low + (U64{length - 1} << 54)) ^ ReverseBytes(high), kPrime2);
  return {Avalanche(second.low), Avalanche(second.high + (high * kPrime2))};
}

// Mixes two runs of 16 bytes into `sum`.
WARPTAPE_ANYWHERE void Mix(Fingerprint& sum, Pointer a, Pointer b, Pointer key) {
  sum.low = (sum.low + Fold(Read(a), Read(a + 8), key)) ^ (Read(b) + Read(b + 8));
  sum.high = (sum.high + Fold(Read(b), Read(b + 8), key + 16)) ^ (Read(a) + Read(a + 8));
}

// For 1 to kLongestShort bytes.
WARPTAPE_ANYWHERE Fingerprint HashShort(Pointer input, unsigned length, Pointer secret) {
  if (length <= 16) return HashUpTo16(input, length, secret);
  Fingerprint sum{length * kPrime1, 0};
  const Pointer end = input + length;
  if (length <= 128) {
    for (unsigned in = ((length - 1) / 32 * 16) + 16; in > 0; in -= 16) {
      Mix(sum, input + in - 16, end - in, secret + (2 * (in - 16)));
    }
  } else {
    for (unsigned at = 0; at + 32 <= length; at += 32) {
      Mix(sum, input + at, input + at + 16, secret + (at < 128 ? at : at - 125));
      if (at == 96) sum = {Avalanche(sum.low), Avalanche(sum.high)};
    }
    Mix(sum, end - 16, end - 32, secret + 103);
  }
  return {Avalanche(sum.low + sum.high),
          0 - Avalanche((sum.low * kPrime1) + (sum.high * kPrime4) + (length * kPrime2))};
}

// What one stripe adds to a lane. It is a plain sum within a row, so rows can be summed at once.
WARPTAPE_ANYWHERE U64 LaneTerm(U64 own, U64 neighbour, U64 key) {
  const U64 keyed = own ^ key;
  return neighbour + ((keyed & 0xffffffff) * (keyed >> 32));
}

// The one serial part: takes a lane through the sums of `rows` rows, which lie kLanes apart.
WARPTAPE_ANYWHERE U64 FinishLane(unsigned lane, const U64* sums, unsigned rows, U64 scramble_key) {
  const U64 low = lane < 2 ? (lane == 0 ? kSmall3 : kPrime1) : (lane == 2 ? kPrime2 : kPrime3);
  const U64 high = lane < 6 ? (lane == 4 ? kPrime4 : kSmall2) : (lane == 6 ? kPrime5 : kSmall1);
  U64 value = (lane < 4 ? low : high) + sums[lane];
  for (unsigned row = 1; row < rows; ++row) {
    value = ((Shift(value, 47) ^ scramble_key) * kSmall1) + sums[(row * kLanes) + lane];
  }
  return value;
}

// One of the eight terms of the result: `index` 0 to 3 add up to its low half, 4 to 7 to its high.
WARPTAPE_ANYWHERE U64 MergeTerm(unsigned index, const U64* lanes, Pointer secret) {
  const unsigned pair = index % 4;
  return Fold(lanes[2 * pair], lanes[(2 * pair) + 1],
              secret + (index < 4 ? 11 : 117) + (16 * pair));
}

WARPTAPE_ANYWHERE Fingerprint Merge(U64 low_terms, U64 high_terms, unsigned length) {
  return {Avalanche((length * kPrime1) + low_terms), Avalanche(~(length * kPrime2) + high_terms)};
}

}  // namespace warptape::xxh3
