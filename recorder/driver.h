// Calls into libcuda, which is loaded at run time so that warptape also starts where it is absent.
// These always reach the driver itself, never the agent's hooks.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

namespace warptape {

// The C library's dlsym, which the agent's own stands in front of.
using Dlsym = void* (*)(void*, const char*);
[[nodiscard]] Dlsym RealDlsym();

[[nodiscard]] bool HasDriver();
// Null where there is no driver, or it is too old to have that function.
[[nodiscard]] void* FindDriverFunction(const char* name);
// The same, but never null: a missing function fails when it is called.
[[nodiscard]] void* DriverFunction(const char* name);

[[nodiscard]] std::string DriverErrorName(CUresult result);
// Throws unless `result` is a success.
void CheckDriver(CUresult result, std::string_view call);

// Makes a context current for a while.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_ = false;
};

// Lets this thread wait and allocate while the program captures a graph, which would otherwise
// make the capture fail.
class RelaxedCapture {
 public:
  RelaxedCapture() { Exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { Exchange(); }

 private:
  void Exchange();

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace warptape

// The extra step lets cuda.h turn a name into its versioned form first.
#define WARPTAPE_QUOTE(name) #name

// CU(cuMemAlloc)(&address, size) returns the driver's result; CU_CHECK throws on a failure.
#define CU(name)                                                                     \
  ([] {                                                                              \
    static void* const kFunction = ::warptape::DriverFunction(WARPTAPE_QUOTE(name)); \
    return reinterpret_cast<decltype(&(name))>(kFunction);                           \
  }())
#define CU_CHECK(name, ...) ::warptape::CheckDriver(CU(name)(__VA_ARGS__), #name)
