// Reads a halted program's memory from this process, through CUDA IPC and the same sweep that the
// agent uses. cuda-gdb's own reads are some thousand times slower.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formats/device_state.h"
#include "recorder/collector/ring_reader.h"
#include "recorder/shared_memory.h"
#include "recorder/snapshot/sweeper.h"

namespace warptape::collector {

using IpcHandles = std::map<BufferId, CUipcMemHandle>;

class IpcReader {
 public:
  // Makes a context on that GPU, which lasts as long as this does.
  IpcReader(ByteView gpu_uuid, ChunkQueue& chunks, bool keep_bytes);

  struct Reading {
    std::vector<ChunkChange> changes;
    std::vector<BufferId> read;
  };
  // What differs from `base`, among the buffers that have handles. None stays open afterwards.
  [[nodiscard]] Reading Read(const DeviceState& base, const IpcHandles& handles);

 private:
  struct PrimaryContext {
    explicit PrimaryContext(ByteView gpu_uuid);
    PrimaryContext(const PrimaryContext&) = delete;
    PrimaryContext& operator=(const PrimaryContext&) = delete;
    ~PrimaryContext();

    CUdevice device = 0;
    CUcontext handle = nullptr;
  };

  std::vector<ChunkChange> Sweep(std::span<const Region> regions);

  SharedMemory<Ring> ring_;
  PrimaryContext context_;
  std::optional<Sweeper> sweeper_;
  RingReader reader_;
};

}  // namespace warptape::collector
