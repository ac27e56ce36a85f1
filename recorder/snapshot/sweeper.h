// The host side of the sweep kernels in one context, which must be current for every call.
// It takes all the memory and loads all the code that it will ever need when it is made, since
// doing either later could make the driver wait for the program's kernels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "formats/bytes.h"
#include "formats/ids.h"
#include "recorder/driver.h"
#include "recorder/snapshot/slot_allocator.h"
#include "recorder/snapshot/sweep_arguments.h"

namespace warptape {

class Sweeper {
 public:
  static constexpr std::size_t kMaxBuffers = 250'000;

  // What it takes from the driver goes back when the context ends.
  Sweeper(Ring& ring, bool gather);

  // Nothing, past the limit on buffers or on their total size.
  [[nodiscard]] std::optional<Region> Track(BufferId buffer, std::uint64_t address,
                                            std::uint64_t size);
  void Untrack(const Region& region);
  // Marks a region live with contents that are already known, in place of a joining sweep.
  void Seed(const Region& region, std::span<const Fingerprint> prints);

  // Numbers the next sweep. Every sweep that is planned must be launched, in about that order.
  [[nodiscard]] SweepArguments Plan(SweepMode mode, std::span<const Region> extra = {});
  // Adds the table to a plan. The caller says when it has changed, which saves an upload.
  void AddTable(SweepArguments& sweep, std::span<const Region> table, bool changed);
  [[nodiscard]] CUresult Launch(const SweepArguments& sweep, CUstream stream) const;
  [[nodiscard]] CUresult LaunchBoundary(const SweepArguments& sweep, CUstream stream) const;
  // A graph node that runs the sweep at `(**sweeps)[index]`. It points into `parameters`.
  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS NodeParameters(void** parameters) const;

  // Room for the pointer that such nodes read. It starts null, which keeps them idle.
  [[nodiscard]] CUdeviceptr TakeWord();
  void GiveWord(CUdeviceptr word);

  // Copies bytes to where the sweeps planned so far, and no later ones, can read them.
  [[nodiscard]] CUdeviceptr Upload(ByteView bytes);

  [[nodiscard]] std::uint64_t planned() const { return planned_; }
  [[nodiscard]] CUstream stream() const { return stream_; }
  // Where streams can wait for Ring::turn.
  [[nodiscard]] CUdeviceptr turn_address() const { return ring_address_ + offsetof(Ring, turn); }
  [[nodiscard]] bool HasFaulted() const;

 private:
  // The size of each half of the upload area, which holds the longest list.
  static constexpr std::size_t kHalfSize = std::size_t{8} << 20;
  static_assert(kMaxBuffers * sizeof(Region) <= kHalfSize);

  // Waits until `count` sweeps have ended. False where they never will.
  [[nodiscard]] bool WaitFor(std::uint64_t count) const;
  void Write(CUdeviceptr to, ByteView bytes) const;

  Ring& ring_;
  CUdeviceptr ring_address_ = 0;
  CUstream stream_ = nullptr;
  CUfunction sweep_ = nullptr;
  CUfunction sweep_node_ = nullptr;
  CUfunction boundary_ = nullptr;
  unsigned most_blocks_ = 0;
  CUdeviceptr state_ = 0;
  CUdeviceptr prints_ = 0;
  SlotAllocator slots_{0};
  std::size_t tracked_ = 0;
  std::uint64_t planned_ = 0;

  // Uploads fill one half while sweeps that use the other drain.
  CUdeviceptr uploads_ = 0;
  std::size_t half_ = 0;
  std::size_t used_ = 0;
  std::uint64_t last_user_of_other_half_ = 0;
  std::optional<RegionList> table_;
  // The other lists in this half. An upload costs more than a launch, and loops repeat their lists.
  std::unordered_map<Fingerprint, RegionList> lists_;
};

}  // namespace warptape
