// The pinned memory through which one context's sweeps hand their findings to the collector.
//
// Only the GPU knows how much changed, so it is the producer: a block takes a ticket, waits for
// room, fills its entry and writes the tag last. The collector needs no CUDA call to follow.
#pragma once

#include <cstdint>

#include "formats/fingerprint.h"

namespace warptape {

inline constexpr std::uint32_t kRingEntries = 1U << 16;
inline constexpr std::uint32_t kRingSlots = 1U << 10;

// Counts entries in its low half and slots in its high half, so that one atomic addition takes
// both in the same order. When the low half wraps, a slot is skipped, which harms nothing.
using Ticket = std::uint64_t;
inline constexpr Ticket kOneEntry = 1;
inline constexpr Ticket kOneSlot = Ticket{1} << 32;

enum class EntryKind : std::uint32_t {
  kFingerprint,  // A chunk changed.
  kBytes,        // The same, and its slot holds it.
  kEnd,          // A sweep is over. The fingerprint's halves are its start and end time.
};

struct alignas(64) RingEntry {
  Fingerprint fingerprint;
  std::uint64_t sweep;
  Ticket ticket;
  std::uint32_t buffer;
  std::uint32_t chunk;
  std::uint32_t length;
  EntryKind kind;
  std::uint32_t tag;  // The ticket's low half plus one.
};

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array has no device functions.
struct Ring {
  // Written by the collector: all that comes before this ticket can be reused.
  alignas(64) Ticket consumed;
  // Written by either process once nobody will read the ring any more.
  std::uint64_t abandoned;

  // Written by the GPU. Sweeps are numbered from 1.
  alignas(64) std::uint64_t started;
  std::uint64_t ended;      // The sweep that ended last.
  std::uint64_t completed;  // How many have.
  // Streams wait for this to reach the sweep before their turn. The agent may raise it early.
  std::uint64_t turn;

  // Written by the agent: the last sweep for which it stopped a stream from waiting.
  alignas(64) std::uint64_t released;

  RingEntry entries[kRingEntries];
  alignas(4096) std::byte slots[kRingSlots][kChunkSize];
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace warptape
