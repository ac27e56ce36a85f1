#include "recorder/agent/activity.h"

#include <cupti.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string_view>
#include <vector>

#include "recorder/agent/agent.h"
#include "recorder/agent/link.h"
#include "recorder/driver.h"
#include "recorder/snapshot/sweep_arguments.h"

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(RealDlsym()(cupti.library, #name))

namespace warptape::agent {
namespace {

constexpr std::size_t kBufferSize = std::size_t{2} << 20;
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET};
constexpr const char* kTakenOver =
    "the program uses CUPTI itself, so timings and the audit of launches stop where it began to";

// CUPTI's callbacks take no argument that could carry this.
struct CuptiState {
  void* library = nullptr;
  Link* link = nullptr;  // Null unless the records are ours.
  bool wanted_by_program = false;
  std::mutex mutex;
  std::array<std::uint8_t*, 4> spare{};
};
constinit CuptiState cupti;

void* OpenLibrary(protocol::Settings::Reader settings) {
  int driver = 0;
  CU(cuDriverGetVersion)(&driver);
  const std::string name = fmt::format("libcupti.so.{}", driver / 1000);
  // A copy that the program has loaded comes first: two copies cannot both work.
  for (const std::string& loaded : {name, std::string("libcupti.so.12")}) {
    if (void* library = dlopen(loaded.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return library;
  }
  for (const capnp::Text::Reader folder : settings.getCuptiFolders()) {
    const std::string path = fmt::format("{}/{}", AsText(folder), name);
    if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
  }
  return dlopen(name.c_str(), RTLD_LAZY);
}

// Buffers are reused, since touching fresh pages would slow the launching thread.
void CUPTIAPI Provide(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  const std::scoped_lock lock(cupti.mutex);
  *buffer = nullptr;
  for (std::uint8_t*& spare : cupti.spare) {
    if (*buffer == nullptr) std::swap(*buffer, spare);
  }
  if (*buffer == nullptr) *buffer = new std::uint8_t[kBufferSize]();
  *size = kBufferSize;
  *most_records = 0;
}

void Recycle(std::uint8_t* buffer) {
  std::memset(buffer, 0, kBufferSize);
  const std::scoped_lock lock(cupti.mutex);
  for (std::uint8_t*& spare : cupti.spare) {
    if (spare == nullptr) std::swap(buffer, spare);
  }
  delete[] buffer;
}

// These fields have kept their places in every version of the records since CUDA 11.
template <typename Record>
void Describe(const Record& record, protocol::Activity::Builder out) {
  out.setStream(record.graphId != 0 ? 0 : record.streamId);
  out.setStart(record.start);
  out.setEnd(record.end);
  if constexpr (requires { record.bytes; }) out.setBytes(record.bytes);
}

const CUpti_ActivityKernel9* AsKernel(const CUpti_Activity* record) {
  return record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
             ? reinterpret_cast<const CUpti_ActivityKernel9*>(record)
             : nullptr;
}

bool IsProgramsWork(const CUpti_Activity* record) {
  const CUpti_ActivityKernel9* kernel = AsKernel(record);
  if (kernel == nullptr) return std::ranges::count(kKinds, record->kind) != 0;
  return kernel->name != nullptr && !std::string_view(kernel->name).starts_with(kOwnKernelPrefix);
}

void CUPTIAPI Deliver(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                      std::size_t /*size*/, std::size_t used) {
  static const auto kNext = CUPTI(cuptiActivityGetNextRecord);
  std::vector<const CUpti_Activity*> records;
  for (CUpti_Activity* record = nullptr; kNext(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (IsProgramsWork(record)) records.push_back(record);
  }
  Report report;
  auto list = report->initActivities(static_cast<unsigned>(records.size()));
  const char* previous_name = nullptr;
  for (unsigned i = 0; i < list.size(); ++i) {
    if (const CUpti_ActivityKernel9* kernel = AsKernel(records[i])) {
      Describe(*kernel, list[i]);
      list[i].setIsKernel(true);
      if (std::exchange(previous_name, kernel->name) != kernel->name) list[i].setName(kernel->name);
    } else if (records[i]->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      Describe(*reinterpret_cast<const CUpti_ActivityMemcpy5*>(records[i]), list[i]);
    } else {
      Describe(*reinterpret_cast<const CUpti_ActivityMemset4*>(records[i]), list[i]);
    }
  }
  if (cupti.link != nullptr) cupti.link->Send(report);
  Recycle(buffer);
}

// The program's call goes to its own copy of the library, which may not be in the global scope.
template <typename Function>
Function ProgramsFunction(const char* name) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    if (std::strstr(object->dlpi_name, "libcupti") == nullptr) return 0;
    *static_cast<const char**>(data) = object->dlpi_name;
    return 1;
  };
  const char* path = nullptr;
  if (dl_iterate_phdr(visit, static_cast<void*>(&path)) == 0) return nullptr;
  return reinterpret_cast<Function>(RealDlsym()(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), name));
}

template <typename... Arguments>
CUptiResult YieldAndCall(const char* name, Arguments... arguments) {
  YieldCupti();
  const auto function = ProgramsFunction<CUptiResult (*)(Arguments...)>(name);
  return function != nullptr ? function(arguments...) : CUPTI_ERROR_NOT_INITIALIZED;
}

}  // namespace

void StartCupti(Link& link) {
  const auto gap = [&](const std::string& reason) {
    link.Gap(schema::Gap::Subject::TIMING, reason);
  };
  if (cupti.wanted_by_program) return gap(kTakenOver);
  cupti.library = OpenLibrary(link.settings());
  if (cupti.library == nullptr) {
    return gap(
        "there are no timings and no audit of launches: libcupti was not found. Install "
        "the CUDA toolkit that matches the driver, or set CUDA_HOME");
  }
  std::uint8_t zeroed = 1;
  std::size_t size = sizeof zeroed;
  CUPTI(cuptiActivitySetAttribute)(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  CUptiResult result = CUPTI(cuptiActivityRegisterCallbacks)(Provide, Deliver);
  for (const CUpti_ActivityKind kind : kKinds) {
    if (result == CUPTI_SUCCESS) result = CUPTI(cuptiActivityEnable)(kind);
  }
  if (result == CUPTI_SUCCESS) {
    cupti.link = &link;
    return;
  }
  const char* text = "an unknown error";
  CUPTI(cuptiGetResultString)(result, &text);
  gap(fmt::format("there are no timings and no audit of launches: CUPTI failed with {}", text));
}

void FlushCupti() {
  if (cupti.link == nullptr) return;
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Report report;
  report->setAudited();
  cupti.link->Send(report);
}

std::uint32_t CuptiStreamId(CUcontext context, CUstream stream) {
  std::uint32_t id = 0;
  if (cupti.link != nullptr) CUPTI(cuptiGetStreamIdEx)(context, stream, 0, &id);
  return id;
}

bool TakesOverCupti(const char* function) {
  return std::string_view(function) == "cuptiActivityRegisterCallbacks" ||
         std::string_view(function) == "cuptiActivityEnable";
}

void YieldCupti() {
  Agent::Get().Run([] {
    cupti.wanted_by_program = true;
    if (cupti.link == nullptr) return;
    for (const CUpti_ActivityKind kind : kKinds) CUPTI(cuptiActivityDisable)(kind);
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    // The program will not zero its buffers.
    std::uint8_t zeroed = 0;
    std::size_t size = sizeof zeroed;
    CUPTI(cuptiActivitySetAttribute)(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size,
                                     &zeroed);
    std::exchange(cupti.link, nullptr)->Gap(schema::Gap::Subject::TIMING, kTakenOver);
  });
}

}  // namespace warptape::agent

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return warptape::agent::YieldAndCall("cuptiActivityEnable", kind);
}

extern "C" [[gnu::visibility("default")]] CUptiResult cuptiActivityRegisterCallbacks(
    CUpti_BuffersCallbackRequestFunc provide, CUpti_BuffersCallbackCompleteFunc deliver) {
  return warptape::agent::YieldAndCall("cuptiActivityRegisterCallbacks", provide, deliver);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
