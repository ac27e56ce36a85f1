// The GPU's memory, made to hold what a tape says.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "replay/gpu/agent_link.h"
#include "replay/gpu/code.h"
#include "replay/gpu/tracker.h"
#include "replay/gpu/uploader.h"
#include "replay/stage/address_space.h"
#include "replay/stage/arrays.h"
#include "replay/stage/relocations.h"

namespace warptape::replay {

class Memory {
 public:
  Memory(const Script& script, const Survey& survey, AddressSpace& space, const Code& code)
      : script_(script), tape_(survey.start.tape()), space_(space), code_(code) {
    arrays_.HoldHandles(survey.highest_handle);
  }

  // Drops the buffers that have gone, and restores the new ones and the views. The others keep what
  // they hold.
  void Follow(const Cursor& cursor);
  // These take a state with the buffers that were last followed.
  void PutBack(const DeviceState& state);
  [[nodiscard]] bool Holds(const DeviceState& state);
  // Writes only the bytes that the stop changed.
  void Patch(const DeviceState& before, schema::Stop::Reader stop);

  // The chunk as it belongs here: with its pointers to globals moved.
  void Read(BufferId buffer, std::uint64_t chunk, const Fingerprint& name,
            std::span<std::byte> out) const;
  // Null for a buffer whose contents were not recorded.
  [[nodiscard]] const StagedBuffer* Find(BufferId id) const;
  [[nodiscard]] const Relocations& relocations() const { return relocations_; }

 private:
  struct Placed {
    Held<schema::Buffer> allocation;
    StagedBuffer staged;
    bool is_global = false;
    // Chunks that the program left as its code defined them, as the other code defines them.
    std::unordered_map<Fingerprint, Bytes> replacements;
  };
  struct Chunk {
    BufferId buffer{};
    std::uint64_t index = 0;
    Fingerprint name;
  };

  void Remove(const Placed& placed);
  void Add(const std::vector<const BufferState*>& buffers);
  void Allocate(const std::vector<Span>& spans);
  void LearnFromLoader(Placed& placed, const Code::Global& global);
  void Fill(const Placed& placed);
  void Write(const std::vector<Chunk>& chunks);
  [[nodiscard]] Bytes ArrayContents(const BufferState& buffer) const;
  // The state's chunks, outside arrays, that the GPU may not hold. Those with moved pointers always
  // count, since they have other fingerprints here.
  [[nodiscard]] std::vector<Chunk> Missing(const DeviceState& state);

  const Script& script_;
  const Tape& tape_;
  AddressSpace& space_;
  const Code& code_;
  std::size_t followed_ = 0;
  std::map<BufferId, Placed> placed_;
  Arrays arrays_;
  Relocations relocations_;
  Uploader uploader_;
  AgentLink agent_;
  // Made at first need, since a debugger or the sanitizer would stop in its kernel too.
  std::optional<Tracker> tracker_;
};

}  // namespace warptape::replay
