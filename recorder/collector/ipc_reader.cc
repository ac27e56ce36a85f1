#include "recorder/collector/ipc_reader.h"

#include <algorithm>
#include <thread>

namespace warptape::collector {
namespace {

// The program must not go on while another process has its memory open.
class OpenRegions {
 public:
  explicit OpenRegions(Sweeper& sweeper) : sweeper_(sweeper) {}
  OpenRegions(const OpenRegions&) = delete;
  OpenRegions& operator=(const OpenRegions&) = delete;
  ~OpenRegions() {
    for (const Region& region : regions_) {
      sweeper_.Untrack(region);
      CU(cuIpcCloseMemHandle)(region.address);
    }
  }

  bool Open(const BufferState& buffer, const CUipcMemHandle& handle) {
    CUdeviceptr address = 0;
    if (CU(cuIpcOpenMemHandle)(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) != 0) {
      return false;
    }
    const std::optional<Region> region = sweeper_.Track(buffer.id, address, buffer.size);
    if (!region) {
      CU(cuIpcCloseMemHandle)(address);
      return false;
    }
    sweeper_.Seed(regions_.emplace_back(*region), buffer.current);
    return true;
  }

  [[nodiscard]] std::span<const Region> regions() const { return regions_; }

 private:
  Sweeper& sweeper_;
  std::vector<Region> regions_;
};

}  // namespace

IpcReader::PrimaryContext::PrimaryContext(ByteView gpu_uuid) {
  int count = 0;
  CU_CHECK(cuInit, 0);
  CU_CHECK(cuDeviceGetCount, &count);
  for (int i = 0; i < count; ++i) {
    CUuuid uuid{};
    CU_CHECK(cuDeviceGet, &device, i);
    CU_CHECK(cuDeviceGetUuid, &uuid, device);
    if (!std::ranges::equal(BytesOf(uuid), gpu_uuid)) continue;
    CU_CHECK(cuDevicePrimaryCtxRetain, &handle, device);
    return;
  }
  throw Error(ErrorKind::kSystem, "CUDA_VISIBLE_DEVICES hides the program's GPU from warptape");
}

IpcReader::PrimaryContext::~PrimaryContext() { CU(cuDevicePrimaryCtxRelease)(device); }

IpcReader::IpcReader(ByteView gpu_uuid, ChunkQueue& chunks, bool keep_bytes)
    : context_(gpu_uuid), reader_(*ring_, chunks, keep_bytes) {
  const CurrentContext current(context_.handle);
  sweeper_.emplace(*ring_, keep_bytes);
}

IpcReader::Reading IpcReader::Read(const DeviceState& base, const IpcHandles& handles) {
  const CurrentContext current(context_.handle);
  OpenRegions open(*sweeper_);
  Reading reading;
  for (const auto& [id, handle] : handles) {
    const BufferState* buffer = base.Find(id);
    if (buffer != nullptr && !buffer->current.empty() && open.Open(*buffer, handle)) {
      reading.read.push_back(id);
    }
  }
  reading.changes = Sweep(open.regions());
  return reading;
}

std::vector<ChunkChange> IpcReader::Sweep(std::span<const Region> regions) {
  CheckDriver(sweeper_->Launch(sweeper_->Plan(SweepMode::kChanges, regions), sweeper_->stream()),
              "launching a sweep");
  std::vector<SweepResult> results;
  try {
    while (results.empty()) {
      if (reader_.Poll(results)) continue;
      const CUresult status = CU(cuStreamQuery)(sweeper_->stream());
      if (status != CUDA_ERROR_NOT_READY) CheckDriver(status, "a sweep");
      std::this_thread::yield();
    }
  } catch (...) {
    Release(ring_->abandoned, 1);  // Or the sweep would wait for room for ever.
    throw;
  }
  CU_CHECK(cuStreamSynchronize, sweeper_->stream());
  return std::move(results.front().changes);
}

}  // namespace warptape::collector
