// Just enough of libcuda for the agent to record launches at level `trace`. It runs nothing, so it
// shows only that calls reach the agent and the tape, and nothing about a GPU.
#include <cuda.h>

#include <cstring>

namespace {

int launches = 0;

template <typename T>
CUresult Give(T* out, T value) {
  *out = value;
  return CUDA_SUCCESS;
}

template <typename Handle>
Handle SomeHandle() {
  return reinterpret_cast<Handle>(&launches);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-unused-parameters)
extern "C" int StandInLaunches() { return launches; }

CUresult cuCtxGetCurrent(CUcontext* out) { return Give(out, SomeHandle<CUcontext>()); }
CUresult cuCtxGetDevice(CUdevice* out) { return Give(out, 0); }
CUresult cuStreamGetCtx(CUstream, CUcontext* out) { return cuCtxGetCurrent(out); }
CUresult cuStreamGetId(CUstream, unsigned long long* out) { return Give(out, 7ULL); }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* out) {
  return Give(out, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuFuncGetName(const char** out, CUfunction) { return Give(out, +"_Z6kerneli"); }
CUresult cuFuncGetModule(CUmodule* out, CUfunction) { return Give(out, SomeHandle<CUmodule>()); }
CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t* offset, size_t* size) {
  *offset = 0;
  return index == 0 ? Give(size, sizeof(int)) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction, unsigned grid_x, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream, void**, void**) {
  ++launches;
  return grid_x == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** out, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  const bool itself = std::strcmp(name, "cuGetProcAddress") == 0;
  return Give(out, itself ? reinterpret_cast<void*>(&cuGetProcAddress)
                          : reinterpret_cast<void*>(&cuLaunchKernel));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-unused-parameters)
