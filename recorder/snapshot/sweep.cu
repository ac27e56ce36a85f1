// One kernel fingerprints every listed buffer, compares, and gathers what changed into the ring.
// Blocks claim chunks from a counter, so a sweep finishes with however few blocks find room.
#include "recorder/snapshot/chunk_hash.cuh"
#include "recorder/snapshot/sweep_arguments.h"

namespace warptape {
namespace {

struct Work {
  const unsigned char* bytes;  // Null where there is nothing to read.
  unsigned length;
  std::uint32_t buffer;
  std::uint32_t chunk;
  Fingerprint* print;
};

template <typename T>
__device__ volatile T& Shared(T& field) {
  return field;
}

__device__ std::uint64_t Now() {
  std::uint64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

__device__ const Region* ExtraRegions(const SweepArguments& sweep) {
  return sweep.extra.regions != nullptr ? sweep.extra.regions : sweep.few;
}

__device__ Work Locate(const SweepArguments& sweep, unsigned item) {
  const bool extra = item >= sweep.table.chunks;
  if (extra) item -= sweep.table.chunks;
  if (extra && item >= sweep.extra.chunks) return {};
  const Region* region = extra ? ExtraRegions(sweep) : sweep.table.regions;
  for (unsigned count = extra ? sweep.extra.count : sweep.table.count; count > 1;) {
    const unsigned half = count / 2;
    if (region[half].first_chunk <= item) region += half;
    count -= half;
  }
  Fingerprint* header = sweep.state->prints + region->header;
  if (sweep.mode != SweepMode::kJoin && Shared(header->low) != LiveMark(*region)) return {};
  const unsigned chunk = item - region->first_chunk;
  const std::uint64_t offset = std::uint64_t{chunk} * kChunkSize;
  return {reinterpret_cast<const unsigned char*>(region->address + offset),
          static_cast<unsigned>(min(region->size - offset, kChunkSize)), region->buffer, chunk,
          header + 1 + chunk};
}

__device__ bool HasRoom(Ticket ticket, Ticket consumed, bool slot) {
  const auto ahead = [&](unsigned shift) {
    return static_cast<std::uint32_t>((ticket >> shift) - (consumed >> shift));
  };
  return ahead(0) < kRingEntries && (!slot || ahead(32) < kRingSlots);
}

// False once the collector has gone.
__device__ bool Reserve(SweepState& state, bool slot, Ticket& ticket) {
  ticket = atomicAdd(&state.tickets, kOneEntry + (slot ? kOneSlot : 0));
  // Hundreds of blocks may be waiting. They share what one of them reads, and take it in turns,
  // since their reads over PCIe would otherwise compete with the chunks.
  for (auto round = static_cast<unsigned>(ticket); !HasRoom(ticket, Shared(state.consumed), slot);
       ++round) {
    const bool first_to_know = HasRoom(ticket - kOneEntry - kOneSlot, Shared(state.consumed), slot);
    if (first_to_know || round % 32 == 0) {
      const Ticket consumed = Shared(state.ring->consumed);
      Shared(state.consumed) = consumed;
      if (HasRoom(ticket, consumed, slot)) break;
      if (Shared(state.ring->abandoned) != 0) return false;
    }
    __nanosleep(4000);
  }
  return true;
}

__device__ void Publish(const SweepArguments& sweep, Ticket ticket, EntryKind kind,
                        const Work& work, Fingerprint print) {
  RingEntry& entry = sweep.state->ring->entries[ticket % kRingEntries];
  entry.fingerprint = print;
  entry.sweep = sweep.number;
  entry.ticket = ticket;
  entry.buffer = work.buffer;
  entry.chunk = work.chunk;
  entry.length = work.length;
  entry.kind = kind;
  __threadfence_system();
  Shared(entry.tag) = static_cast<std::uint32_t>(ticket) + 1;
}

__device__ void Remember(const Work& work, Fingerprint print) {
  Shared(work.print->low) = print.low;
  Shared(work.print->high) = print.high;
}

__device__ void SweepChunk(const SweepArguments& sweep, const Work& work, ChunkHasher& hasher) {
  __shared__ Ticket ticket;
  SweepState& state = *sweep.state;
  const bool leader = threadIdx.x == 0;
  Fingerprint before;
  if (leader) before = {Shared(work.print->low), Shared(work.print->high)};
  Fingerprint print = hasher.Hash(work.bytes, work.length);

  const auto differs = [&](Fingerprint other) {
    return print.low != other.low || print.high != other.high;
  };
  bool gather = false;
  if (leader && (sweep.mode == SweepMode::kJoin || differs(before))) {
    // The collector has its own zeros.
    const bool bytes = state.gather && differs(state.zero_chunk);
    const bool reserved = Reserve(state, bytes, ticket);
    gather = reserved && bytes;
    Remember(work, print);
    if (reserved && !bytes) Publish(sweep, ticket, EntryKind::kFingerprint, work, print);
  }
  if (__syncthreads_or(gather) == 0) return;

  auto* slot = reinterpret_cast<unsigned char*>(state.ring->slots[(ticket >> 32) % kRingSlots]);
  print = hasher.CopyAndHash(work.bytes, work.length, slot);
  if (!leader) return;
  Remember(work, print);
  Publish(sweep, ticket, EntryKind::kBytes, work, print);
}

// Streams take turns, so this waits only where the agent has let two of them overlap.
__device__ void Begin(const SweepArguments& sweep) {
  SweepState& state = *sweep.state;
  for (;; __nanosleep(1000)) {
    const unsigned long long running = atomicCAS(&state.running, 0, sweep.number);
    if (running == sweep.number) return;
    if (running == 0) break;
  }
  Shared(state.start_time) = Now();
  Shared(state.ring->started) = sweep.number;
}

__device__ void End(const SweepArguments& sweep) {
  SweepState& state = *sweep.state;
  __threadfence();
  for (unsigned i = 0; sweep.mode != SweepMode::kChanges && i < sweep.extra.count; ++i) {
    const Region& region = ExtraRegions(sweep)[i];
    volatile std::uint64_t& mark = state.prints[region.header].low;
    if (sweep.mode == SweepMode::kJoin) mark = LiveMark(region);
    if (sweep.mode == SweepMode::kRetire && mark == LiveMark(region)) mark = 0;
  }
  const std::uint64_t completed = Shared(state.completed) + 1;
  const std::uint64_t turn = max(std::uint64_t{Shared(state.turn)}, sweep.number);
  Shared(state.completed) = completed;
  Shared(state.turn) = turn;
  if (Ticket ticket = 0; Reserve(state, false, ticket)) {
    Publish(sweep, ticket, EntryKind::kEnd, {}, {Shared(state.start_time), Now()});
  }
  Shared(state.ring->ended) = sweep.number;
  Shared(state.ring->completed) = completed;
  Shared(state.ring->turn) = turn;
  Shared(state.running) = 0;
}

__device__ void Sweep(const SweepArguments& sweep) {
  __shared__ ChunkHasher hasher;
  __shared__ Work work;
  SweepState::Progress& progress = sweep.state->progress[sweep.number % SweepState::kProgressSlots];
  const bool leader = threadIdx.x == 0;
  // An empty sweep still has one item, so that some block ends it.
  const unsigned items = max(sweep.table.chunks + sweep.extra.chunks, 1U);

  unsigned item = leader ? atomicAdd(&progress.claimed, 1) : items;
  unsigned done = 0;
  hasher.Load(sweep.state->secret);
  if (item < items) Begin(sweep);
  for (;; ++done) {
    const bool claimed = item < items;
    if (claimed) {
      const unsigned mine = item;
      item = atomicAdd(&progress.claimed, 1);  // Its latency hides behind this chunk.
      work = Locate(sweep, mine);
    }
    if (__syncthreads_or(claimed) == 0) break;
    const Work mine = work;
    if (mine.bytes != nullptr) {
      SweepChunk(sweep, mine, hasher);
    } else {
      __syncthreads();
    }
  }
  if (!leader) return;
  __threadfence();
  if (done > 0 && atomicAdd(&progress.done, done) + done == items) End(sweep);
  if (atomicAdd(&progress.exited, 1) + 1 == gridDim.x) progress = {};
}

}  // namespace

#define WARPTAPE_KERNEL \
  extern "C" __global__ void __launch_bounds__(kSweepThreads, kSweepBlocksPerProcessor)

WARPTAPE_KERNEL warptape_sweep(const __grid_constant__ SweepArguments sweep) { Sweep(sweep); }

// A graph's nodes keep their parameters, so each launch of it leaves their arguments in memory.
WARPTAPE_KERNEL warptape_sweep_node(const SweepArguments* const* sweeps, unsigned index) {
  if (sweeps == nullptr || *sweeps == nullptr) return;
  if ((*sweeps)[index].state != nullptr) Sweep((*sweeps)[index]);
}

// An empty sweep for one thread.
extern "C" __global__ void warptape_boundary(const __grid_constant__ SweepArguments sweep) {
  Begin(sweep);
  End(sweep);
}

}  // namespace warptape
