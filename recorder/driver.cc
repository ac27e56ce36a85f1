#include "recorder/driver.h"

#include <dlfcn.h>

#include "formats/error.h"

namespace warptape {
namespace {

void* Library() {
  static void* const kLibrary = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return kLibrary;
}

// Like a symbol of the driver's, it has no C++ type: it stands for functions of any parameters.
__attribute__((no_sanitize("undefined"))) CUresult Missing() {
  return HasDriver() ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NO_DEVICE;
}

}  // namespace

Dlsym RealDlsym() {
#ifdef __aarch64__
  constexpr const char* kOldestVersion = "GLIBC_2.17";
#else
  constexpr const char* kOldestVersion = "GLIBC_2.2.5";
#endif
  static const auto kDlsym = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kOldestVersion));
  return kDlsym;
}

bool HasDriver() { return Library() != nullptr; }

void* FindDriverFunction(const char* name) {
  return HasDriver() ? RealDlsym()(Library(), name) : nullptr;
}

void* DriverFunction(const char* name) {
  void* const function = FindDriverFunction(name);
  return function != nullptr ? function : reinterpret_cast<void*>(&Missing);
}

std::string DriverErrorName(CUresult result) {
  const char* name = nullptr;
  if (CU(cuGetErrorName)(result, &name) == CUDA_SUCCESS) return name;
  return fmt::format("CUDA error {}", static_cast<int>(result));
}

void CheckDriver(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return;
  throw Error(ErrorKind::kSystem, "{} failed with {}", call, DriverErrorName(result));
}

void RelaxedCapture::Exchange() { CU(cuThreadExchangeStreamCaptureMode)(&mode_); }

CurrentContext::CurrentContext(CUcontext context) {
  CUcontext current = nullptr;
  CU(cuCtxGetCurrent)(&current);
  pushed_ = current != context && CU(cuCtxPushCurrent)(context) == CUDA_SUCCESS;
}

CurrentContext::~CurrentContext() {
  CUcontext popped = nullptr;
  if (pushed_) CU(cuCtxPopCurrent)(&popped);
}

}  // namespace warptape
