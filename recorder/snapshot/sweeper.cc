#include "recorder/snapshot/sweeper.h"

#define XXH_STATIC_LINKING_ONLY  // For the default secret.
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include "recorder/shared_memory.h"

// From sweep.cu, by way of the build.
extern "C" unsigned long long warptape_sweep_image[];  // NOLINT

namespace warptape {
namespace {

// On a full GPU, pinned host memory is slower but serves.
CUdeviceptr Allocate(std::size_t size) {
  CUdeviceptr address = 0;
  if (CU(cuMemAlloc)(&address, size) == CUDA_SUCCESS) return address;
  void* host = nullptr;
  CU_CHECK(cuMemHostAlloc, &host, size, CU_MEMHOSTALLOC_DEVICEMAP);
  CU_CHECK(cuMemHostGetDevicePointer, &address, host, 0);
  return address;
}

// Gives each region its place among the chunks of the list.
RegionList Enumerate(std::span<Region> regions) {
  // Small ones can take longer than a whole chunk, so the sweep should not end with them.
  std::ranges::stable_partition(regions, [](const Region& r) { return r.size < 16 * kChunkSize; });
  RegionList list{.count = static_cast<std::uint32_t>(regions.size())};
  for (Region& region : regions) {
    region.first_chunk = list.chunks;
    list.chunks += static_cast<std::uint32_t>(ChunkCount(region.size));
  }
  return list;
}

RegionList UploadList(Sweeper& sweeper, std::span<const Region> regions) {
  std::vector<Region> copy(regions.begin(), regions.end());
  RegionList list = Enumerate(copy);
  list.regions = reinterpret_cast<const Region*>(sweeper.Upload(std::as_bytes(std::span(copy))));
  return list;
}

CUresult LaunchWith(CUfunction kernel, unsigned blocks, unsigned threads, SweepArguments sweep,
                    CUstream stream) {
  void* parameter = &sweep;
  return CU(cuLaunchKernel)(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, &parameter, nullptr);
}

}  // namespace

Sweeper::Sweeper(Ring& ring, bool gather) : ring_(ring) {
  const RelaxedCapture relaxed;
  CU_CHECK(cuMemHostRegister, &ring, sizeof ring, CU_MEMHOSTREGISTER_DEVICEMAP);
  CU_CHECK(cuMemHostGetDevicePointer, &ring_address_, &ring, 0);
  int least_priority = 0;
  int most_priority = 0;
  CU_CHECK(cuCtxGetStreamPriorityRange, &least_priority, &most_priority);
  CU_CHECK(cuStreamCreateWithPriority, &stream_, CU_STREAM_NON_BLOCKING, most_priority);

  CUmodule module = nullptr;
  CU_CHECK(cuModuleLoadData, &module, warptape_sweep_image);
  CU_CHECK(cuModuleGetFunction, &sweep_, module, "warptape_sweep");
  CU_CHECK(cuModuleGetFunction, &sweep_node_, module, "warptape_sweep_node");
  CU_CHECK(cuModuleGetFunction, &boundary_, module, kBoundaryKernel);

  CUdevice device = 0;
  int processors = 0;
  std::size_t memory = 0;
  CU_CHECK(cuCtxGetDevice, &device);
  CU_CHECK(cuDeviceGetAttribute, &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  CU_CHECK(cuDeviceTotalMem, &memory, device);
  most_blocks_ = static_cast<unsigned>(processors) * kSweepBlocksPerProcessor;
  // Twice the device's memory leaves room for host buffers and for fragmentation.
  const std::size_t capacity = 2 * (ChunkCount(memory) + kMaxBuffers);
  slots_ = SlotAllocator(static_cast<std::uint32_t>(capacity));
  prints_ = Allocate(capacity * sizeof(Fingerprint));
  uploads_ = Allocate(2 * kHalfSize);
  state_ = Allocate(sizeof(SweepState));

  const auto state = std::make_unique<SweepState>();
  XXH3_generateSecret_fromSeed(state->secret, 0);
  state->zero_chunk = ZeroChunkFingerprint();
  state->ring = reinterpret_cast<Ring*>(ring_address_);
  state->prints = reinterpret_cast<Fingerprint*>(prints_);
  state->gather = gather;
  CU_CHECK(cuMemsetD8Async, prints_, 0, capacity * sizeof(Fingerprint), stream_);
  Write(state_, BytesOf(*state));
}

std::optional<Region> Sweeper::Track(BufferId buffer, std::uint64_t address, std::uint64_t size) {
  if (tracked_ == kMaxBuffers) return {};
  const std::optional<std::uint32_t> header = slots_.Take(1 + ChunkCount(size));
  if (!header) return {};
  ++tracked_;
  return Region{.address = address, .size = size, .buffer = Number(buffer), .header = *header};
}

void Sweeper::Untrack(const Region& region) {
  slots_.Give(region.header, 1 + ChunkCount(region.size));
  --tracked_;
}

void Sweeper::Seed(const Region& region, std::span<const Fingerprint> prints) {
  std::vector<Fingerprint> seeded{{.low = LiveMark(region)}};
  seeded.insert(seeded.end(), prints.begin(), prints.end());
  Write(prints_ + (region.header * sizeof(Fingerprint)), std::as_bytes(std::span(seeded)));
}

SweepArguments Sweeper::Plan(SweepMode mode, std::span<const Region> extra) {
  SweepArguments sweep{
      .state = reinterpret_cast<SweepState*>(state_), .number = ++planned_, .mode = mode};
  if (extra.size() <= SweepArguments::kFew) {
    std::ranges::copy(extra, sweep.few);
    sweep.extra = Enumerate({sweep.few, extra.size()});
  } else {
    const Fingerprint name = FingerprintOf(std::as_bytes(extra));
    auto list = lists_.find(name);
    if (list == lists_.end()) list = lists_.emplace(name, UploadList(*this, extra)).first;
    sweep.extra = list->second;
  }
  if (mode == SweepMode::kRetire) sweep.extra.chunks = 0;
  return sweep;
}

void Sweeper::AddTable(SweepArguments& sweep, std::span<const Region> table, bool changed) {
  if (changed || !table_) table_ = UploadList(*this, table);
  sweep.table = *table_;
}

CUresult Sweeper::Launch(const SweepArguments& sweep, CUstream stream) const {
  const unsigned blocks = std::clamp(sweep.table.chunks + sweep.extra.chunks, 1U, most_blocks_);
  return LaunchWith(sweep_, blocks, kSweepThreads, sweep, stream);
}

CUresult Sweeper::LaunchBoundary(const SweepArguments& sweep, CUstream stream) const {
  return LaunchWith(boundary_, 1, 1, sweep, stream);
}

CUDA_KERNEL_NODE_PARAMS Sweeper::NodeParameters(void** parameters) const {
  return {.func = sweep_node_,
          .gridDimX = most_blocks_,
          .gridDimY = 1,
          .gridDimZ = 1,
          .blockDimX = kSweepThreads,
          .blockDimY = 1,
          .blockDimZ = 1,
          .kernelParams = parameters};
}

CUdeviceptr Sweeper::TakeWord() {
  const std::optional<std::uint32_t> slot = slots_.Take(1);
  if (!slot) throw Error(ErrorKind::kSystem, "the program has too many graphs");
  const CUdeviceptr word = prints_ + (*slot * sizeof(Fingerprint));
  Write(word, BytesOf(CUdeviceptr{0}));
  return word;
}

void Sweeper::GiveWord(CUdeviceptr word) {
  slots_.Give(static_cast<std::uint32_t>((word - prints_) / sizeof(Fingerprint)), 1);
}

CUdeviceptr Sweeper::Upload(ByteView bytes) {
  if (bytes.size() > kHalfSize) throw Error(ErrorKind::kSystem, "a graph has too many nodes");
  if (bytes.size() > kHalfSize - used_) {
    if (!WaitFor(last_user_of_other_half_)) {
      throw Error(ErrorKind::kSystem, "the GPU stopped before it had finished its sweeps");
    }
    last_user_of_other_half_ = planned_;
    half_ = 1 - half_;
    used_ = 0;
    table_.reset();
    lists_.clear();
  }
  const CUdeviceptr address = uploads_ + (half_ * kHalfSize) + used_;
  if (!bytes.empty()) Write(address, bytes);
  used_ += bytes.size();
  return address;
}

bool Sweeper::WaitFor(std::uint64_t count) const {
  while (Acquire(ring_.completed) < count) {
    if (HasFaulted()) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

bool Sweeper::HasFaulted() const {
  // After a fault every stream reports it.
  const RelaxedCapture relaxed;
  const CUresult status = CU(cuStreamQuery)(stream_);
  return status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY;
}

void Sweeper::Write(CUdeviceptr to, ByteView bytes) const {
  const RelaxedCapture relaxed;
  CU_CHECK(cuMemcpyHtoDAsync, to, bytes.data(), bytes.size(), stream_);
  CU_CHECK(cuStreamSynchronize, stream_);
}

}  // namespace warptape
