// The live buffers and their fingerprints at one point of a timeline. The writer keeps one to make
// key frames, and readers keep one as they walk, so both follow the same rules.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/ids.h"
#include "formats/range_set.h"
#include "formats/record.h"

namespace warptape {

struct BufferState {
  BufferId id{};
  DeviceAddress address{};
  std::uint64_t size = 0;
  // Its kind, name, element type and first contents.
  Held<schema::Buffer> allocation;
  // One for each chunk. Empty where the contents are not known.
  std::vector<Fingerprint> current;
  RangeSet written;

  [[nodiscard]] std::span<const Fingerprint> baseline() const {
    return AsFingerprints(allocation->getBaseline());
  }
};

struct ChunkChange {
  BufferId buffer{};
  std::uint32_t chunk = 0;
  Fingerprint fingerprint;

  friend auto operator<=>(const ChunkChange&, const ChunkChange&) = default;
};

// Sorts `changes`, as a stop needs them, and puts them in `stop`.
void WriteChanges(std::span<ChunkChange> changes, schema::Stop::Builder stop);

[[nodiscard]] bool IsHalt(schema::Stop::Reader stop);

// What a live buffer counts for under limit::kLiveBuffers: about the memory that a reader takes.
[[nodiscard]] std::uint64_t WeightOf(schema::Buffer::Reader buffer);

class DeviceState {
 public:
  // Takes the next event of a timeline or key frame. Halts change nothing. Throws kDamaged or
  // kTooLarge.
  void Apply(schema::Event::Reader event);
  // Takes a stop's changes, whatever its kind.
  void ApplyChanges(schema::Stop::Reader stop);

  [[nodiscard]] const std::map<BufferId, BufferState>& buffers() const { return buffers_; }
  // Both give null where there is none.
  [[nodiscard]] const BufferState* Find(BufferId id) const;
  [[nodiscard]] const BufferState* Containing(DeviceAddress address) const;

  // The events that bring an empty state to this one, as records.
  [[nodiscard]] Bytes KeyFrame() const;
  // Roughly the size of that, known at no cost.
  [[nodiscard]] std::uint64_t weight() const;

 private:
  void Allocate(schema::Buffer::Reader buffer);
  void Free(BufferId id);
  void MarkWritten(schema::Place::Reader to, std::uint64_t width, std::uint64_t height,
                   std::uint64_t depth);

  std::map<BufferId, BufferState> buffers_;
  std::map<DeviceAddress, BufferId> by_address_;
  // The sum of WeightOf, and the number of written ranges.
  std::uint64_t described_ = 0;
  std::uint64_t ranges_ = 0;
};

}  // namespace warptape
