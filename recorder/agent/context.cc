#include "recorder/agent/context.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "recorder/agent/agent.h"
#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

// After one of these, the driver refuses all further work in the context.
constexpr std::array kFatalErrors{CUDA_ERROR_ECC_UNCORRECTABLE,    CUDA_ERROR_ILLEGAL_ADDRESS,
                                  CUDA_ERROR_LAUNCH_TIMEOUT,       CUDA_ERROR_ASSERT,
                                  CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                  CUDA_ERROR_MISALIGNED_ADDRESS,   CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                  CUDA_ERROR_INVALID_PC,           CUDA_ERROR_LAUNCH_FAILED};

bool IsPrimary(CUcontext context, CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  CUcontext primary = nullptr;
  // Retaining one that is not active would create it.
  CU(cuDevicePrimaryCtxGetState)(device, &flags, &active);
  if (active == 0 || CU(cuDevicePrimaryCtxRetain)(&primary, device) != CUDA_SUCCESS) return false;
  CU(cuDevicePrimaryCtxRelease)(device);
  return primary == context;
}

void DescribeDevice(CUdevice device, schema::Context::Builder out) {
  std::array<char, 256> name{};
  CUuuid uuid{};
  int major = 0;
  int minor = 0;
  int version = 0;
  std::size_t memory = 0;
  CU(cuDeviceGetName)(name.data(), name.size() - 1, device);
  CU(cuDeviceGetUuid)(&uuid, device);
  CU(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  CU(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  CU(cuDeviceTotalMem)(&memory, device);
  CU(cuDriverGetVersion)(&version);
  out.setGpu(name.data());
  out.setGpuUuid(AsData(BytesOf(uuid)));
  out.setArchitecture(static_cast<std::uint16_t>((major * 10) + minor));
  out.setMemory(memory);
  out.setDriverVersion(version);
  out.setProcessId(getpid());
}

}  // namespace

bool IsCapturing(CUstream stream) {
  if (!Agent::Get().has_captured) return false;
  CUstreamCaptureStatus status{};
  return CU(cuStreamIsCapturing)(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Context::Context(Session& session, std::uint32_t id, CUcontext handle)
    : session_(session), id_(id), handle_(handle) {
  const CurrentContext current(handle);
  CU_CHECK(cuCtxGetDevice, &device_);
  primary_ = IsPrimary(handle, device_);

  Report report;
  report->initContext().initDefinition().setId(id);
  DescribeDevice(device_, report->getContext().getDefinition());
  if (session.level == schema::Level::TRACE && !session.live) {
    session.link.Send(report);
    return;
  }
  watched_ = session.watchdog.NewRing();
  sweeper_.emplace(*watched_->ring, session.level == schema::Level::FULL);
  CU_CHECK(cuStreamCreate, &own_stream_.handle, CU_STREAM_NON_BLOCKING);
  report->getContext().setHasRing(true);
  session.link.Send(report, watched_->ring.descriptor());
}

bool Context::records_memory() const {
  return takes_turns() && session_.level != schema::Level::TRACE;
}

bool Context::IsIdle() const { return Acquire(watched_->ring->completed) == sweeper_->planned(); }

void Context::AddToTable(const Region& region) {
  table_[region.buffer] = region;
  table_changed_ = true;
}

void Context::RemoveFromTable(const Region& region) {
  table_changed_ |= table_.erase(region.buffer) != 0;
}

SweepArguments Context::PlanFullSweep(std::span<const Region> extra) {
  if (table_changed_) {
    table_list_.clear();
    for (const auto& [buffer, region] : table_) table_list_.push_back(region);
  }
  SweepArguments sweep = sweeper_->Plan(SweepMode::kChanges, extra);
  sweeper_->AddTable(sweep, table_list_, std::exchange(table_changed_, false));
  return sweep;
}

void Context::WaitForSweeps(Stream& stream) {
  const std::uint64_t last = sweeper_->planned();
  if (std::exchange(stream.waited_for, last) == last || IsIdle()) return;
  watched_->NoteWait(last);
  const CUresult result = Unlocked([&] {
    return CU(cuStreamWaitValue64)(stream.handle, sweeper_->turn_address(), last,
                                   CU_STREAM_WAIT_VALUE_GEQ);
  });
  if (result != CUDA_SUCCESS) Fail(result);
}

void Context::NoteResult(CUresult result) {
  if (result != CUDA_SUCCESS && std::ranges::count(kFatalErrors, result) != 0) Fail(result);
}

void Context::Fail(CUresult result) {
  if (!ended_ && std::ranges::count(kFatalErrors, result) != 0) {
    Report report;
    report->initFault().setContext(id_);
    report->getFault().setError(DriverErrorName(result).c_str());
    session_.link.SendAndWait(report);
  } else if (!ended_ && result != CUDA_ERROR_DEINITIALIZED) {
    session_.link.Gap(
        schema::Gap::Subject::STATE,
        fmt::format(
            "the recorder's own work on the GPU failed with {}, so the tape holds no later state",
            DriverErrorName(result)));
  }
  End();
}

void Context::Drain(Patience patience) {
  constexpr std::chrono::seconds kPatience(2);
  const std::uint64_t planned = takes_turns() ? sweeper_->planned() : 0;
  auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (std::uint64_t seen = 0; takes_turns() && Acquire(watched_->ring->completed) < planned;) {
    const bool endless = patience == Patience::kEndless && !watched_->release_all;
    if (watched_->IsMoving(seen) || endless)
      deadline = std::chrono::steady_clock::now() + kPatience;
    if (std::chrono::steady_clock::now() > deadline) return;
    if (sweeper_->HasFaulted()) return NoteResult(CU(cuStreamQuery)(sweeper_->stream()));
    Unlocked([] { std::this_thread::sleep_for(std::chrono::microseconds(100)); });
  }
}

void Context::DropRing() {
  sweeper_.reset();
  watched_.reset();
}

void Context::End() {
  if (std::exchange(ended_, true) || !watched_) return;
  watched_->release_all = true;
  Report report;
  report->setContextEnded(id_);
  session_.link.Send(report);
}

}  // namespace warptape::agent
