// Hashes one chunk with one block. A warp for each chunk was rejected: it streams as fast, but a
// small sweep then takes 18 µs, since so few loads are in flight.
#pragma once

#include "recorder/snapshot/sweep_arguments.h"
#include "recorder/snapshot/xxh3.h"

namespace warptape {

// Lives in shared memory. Every thread of the block makes each call; thread 0 gets the result.
class ChunkHasher {
 public:
  __device__ void Load(const unsigned char* secret) {
    if (threadIdx.x < kSecretWords) {
      secret_[threadIdx.x] = reinterpret_cast<const U64*>(secret)[threadIdx.x];
    } else if (threadIdx.x < kSecretWords + xxh3::kLanes) {
      const unsigned lane = threadIdx.x - kSecretWords;
      last_key_[lane] = xxh3::Read(secret + xxh3::kLastStripeKey + (8 * lane));
    }
  }

  __device__ Fingerprint Hash(const unsigned char* chunk, unsigned length) {
    if (IsWhole(chunk, length)) return HashLong<true, false>(chunk, length, nullptr);
    return HashAny(chunk, length);
  }

  // The result names the bytes that reached `copy`, even if the chunk is changing meanwhile.
  __device__ Fingerprint CopyAndHash(const unsigned char* chunk, unsigned length,
                                     unsigned char* copy) {
    if (IsWhole(chunk, length)) return HashLong<true, true>(chunk, length, copy);
    const unsigned wide = IsAligned(chunk, 16) ? length / 16 : 0;
    for (unsigned i = threadIdx.x; i < wide; i += kSweepThreads) {
      reinterpret_cast<uint4*>(copy)[i] = reinterpret_cast<const uint4*>(chunk)[i];
    }
    for (unsigned i = (wide * 16) + threadIdx.x; i < length; i += kSweepThreads) copy[i] = chunk[i];
    __syncthreads();
    return HashAny(copy, length);
  }

 private:
  using U64 = xxh3::U64;
  static constexpr unsigned kSecretWords = xxh3::kSecretSize / 8;
  static constexpr unsigned kRows = kChunkSize / xxh3::kStripeSize / xxh3::kStripesPerRow;

  __device__ static bool IsAligned(const void* pointer, unsigned size) {
    return reinterpret_cast<U64>(pointer) % size == 0;
  }
  __device__ static bool IsWhole(const void* chunk, unsigned length) {
    return length == kChunkSize && IsAligned(chunk, 16);
  }
  __device__ xxh3::Pointer secret() const { return reinterpret_cast<xxh3::Pointer>(secret_); }

  __device__ Fingerprint HashAny(const unsigned char* chunk, unsigned length) {
    if (length > xxh3::kLongestShort) return HashLong<false, false>(chunk, length, nullptr);
    auto* staged = reinterpret_cast<unsigned char*>(sums_);
    if (threadIdx.x < length) staged[threadIdx.x] = __ldcg(chunk + threadIdx.x);
    __syncthreads();
    return threadIdx.x == 0 ? xxh3::HashShort(staged, length, secret()) : Fingerprint{};
  }

  // Eight threads share a row, which takes the fewest shuffles. For a copy a whole warp does, so
  // that its stores cross PCIe in long runs and touch few of the ring's pages at a time.
  template <bool kWhole, bool kCopy>
  __device__ Fingerprint HashLong(const unsigned char* chunk, unsigned length,
                                  unsigned char* copy) {
    constexpr unsigned kRowThreads = kCopy ? 32 : 8;
    constexpr unsigned kStripesPerStep = kRowThreads / 4;
    constexpr unsigned kSteps = xxh3::kStripesPerRow / kStripesPerStep;
    const unsigned last = ((kWhole ? kChunkSize : length) - 1) / xxh3::kStripeSize;
    const unsigned lane = threadIdx.x % 4 * 2;
    const unsigned first = threadIdx.x / 4 % kStripesPerStep;
    const auto offset = [&](unsigned stripe) {
      // The last stripe ends where the chunk does, and so may overlap the one before.
      const bool overlaps = !kWhole && stripe == last;
      return (overlaps ? length - xxh3::kStripeSize : stripe * xxh3::kStripeSize) + (lane * 8);
    };
#pragma unroll 1
    for (unsigned row = threadIdx.x / kRowThreads; row < kRows;
         row += kSweepThreads / kRowThreads) {
      ulonglong2 words[kSteps];
#pragma unroll
      for (unsigned step = 0; step < kSteps; ++step) {
        const unsigned stripe = (row * xxh3::kStripesPerRow) + first + (step * kStripesPerStep);
        if (kWhole || stripe <= last) words[step] = Load16<kWhole>(chunk + offset(stripe));
      }
      U64 even_sum = 0;
      U64 odd_sum = 0;
#pragma unroll
      for (unsigned step = 0; step < kSteps; ++step) {
        const unsigned in_row = first + (step * kStripesPerStep);
        const unsigned stripe = (row * xxh3::kStripesPerRow) + in_row;
        if (!kWhole && stripe > last) break;
        if (kCopy) *reinterpret_cast<ulonglong2*>(copy + offset(stripe)) = words[step];
        // Volatile, or the compiler would keep all the keys in registers and spill the data.
        const volatile U64* key = (stripe == last ? last_key_ : secret_ + in_row) + lane;
        even_sum += xxh3::LaneTerm(words[step].x, words[step].y, key[0]);
        odd_sum += xxh3::LaneTerm(words[step].y, words[step].x, key[1]);
      }
      // Each thread keeps one of its two lanes, and gathers that lane's sum from the others.
      const bool odd = first % 2 != 0;
      U64 sum = (odd ? odd_sum : even_sum) + __shfl_xor_sync(~0U, odd ? even_sum : odd_sum, 4);
      for (unsigned apart = 8; apart < kRowThreads; apart *= 2) {
        sum += __shfl_xor_sync(~0U, sum, apart);
      }
      if (first < 2) sums_[(row * xxh3::kLanes) + lane + first] = sum;
    }
    __syncthreads();
    return threadIdx.x < xxh3::kLanes ? Finish((last / xxh3::kStripesPerRow) + 1, length)
                                      : Fingerprint{};
  }

  template <bool kAligned>
  __device__ static ulonglong2 Load16(const unsigned char* bytes) {
    if (kAligned || IsAligned(bytes, 16)) return __ldcg(reinterpret_cast<const ulonglong2*>(bytes));
    // A module's globals are aligned only as their types need.
    return IsAligned(bytes, 4) ? Gather16(reinterpret_cast<const unsigned*>(bytes))
                               : Gather16(bytes);
  }

  template <typename Part>
  __device__ static ulonglong2 Gather16(const Part* parts) {
    constexpr unsigned kCount = 8 / sizeof(Part);
    ulonglong2 words{0, 0};
    for (unsigned i = 0; i < kCount; ++i) {
      words.x |= U64{__ldcg(parts + i)} << (64 / kCount * i);
      words.y |= U64{__ldcg(parts + kCount + i)} << (64 / kCount * i);
    }
    return words;
  }

  __device__ Fingerprint Finish(unsigned rows, unsigned length) {
    constexpr unsigned kMask = (1U << xxh3::kLanes) - 1;
    const unsigned lane = threadIdx.x;
    lanes_[lane] = xxh3::FinishLane(lane, sums_, rows, secret_[(xxh3::kScrambleKey / 8) + lane]);
    __syncwarp(kMask);
    U64 terms = xxh3::MergeTerm(lane, lanes_, secret());
    terms += __shfl_xor_sync(kMask, terms, 1);
    terms += __shfl_xor_sync(kMask, terms, 2);
    return xxh3::Merge(terms, __shfl_xor_sync(kMask, terms, 4), length);
  }

  U64 secret_[kSecretWords];
  U64 last_key_[xxh3::kLanes];
  U64 sums_[kRows * xxh3::kLanes];
  U64 lanes_[xxh3::kLanes];
};

}  // namespace warptape
