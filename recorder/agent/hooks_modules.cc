// Loading code does not start a recording: many programs load more than they ever launch.
#include "recorder/agent/operation.h"

namespace warptape::agent {
namespace {

constexpr auto kLoadModule = [](Call& call, CUmodule* module, const void* image, auto...) {
  if (call.Succeeds()) Agent::Get().images.Load(*module, image, /*preserved=*/false);
};

void LoadLibrary(Call& call, CUlibrary* library, const void* image, CUjit_option* /*jit*/,
                 void** /*jit_values*/, unsigned /*jit_count*/, CUlibraryOption* options,
                 void** values, unsigned count) {
  if (!call.Succeeds()) return;
  bool preserved = false;
  // cuBLAS passes options without values.
  for (unsigned i = 0; values != nullptr && i < count; ++i) {
    preserved |= options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i] != nullptr;
  }
  Agent::Get().images.Load(*library, image, preserved);
}

constexpr auto kLoadFile = [](Call& call, auto* handle, const char* path, auto...) {
  if (call.Succeeds()) Agent::Get().images.LoadFile(*handle, path);
};

constexpr auto kDerive = [](Call& call, auto* handle, auto from, auto...) {
  if (call.Succeeds()) Agent::Get().images.Derive(*handle, from);
};

void EnumerateKernels(Call& call, CUkernel* kernels, unsigned room, CUlibrary library) {
  unsigned count = 0;
  if (!call.Succeeds() || CU(cuLibraryGetKernelCount)(&count, library) != CUDA_SUCCESS) return;
  for (CUkernel kernel : std::span(kernels, std::min(room, count))) {
    Agent::Get().images.Derive(kernel, library);
  }
}

void GetModuleGlobal(Call& call, CUdeviceptr* /*address*/, std::size_t* /*size*/, CUmodule module,
                     const char* /*name*/) {
  if (!call.Succeeds()) return;
  Session& session = Agent::Get().Start();
  if (Context* context = session.CurrentContext()) session.kernels.AddGlobals(*context, module);
}

void GetLibraryGlobal(Call& call, CUdeviceptr* address, std::size_t* size, CUlibrary library,
                      const char* name) {
  CUmodule module = nullptr;
  if (!call.Succeeds() || CU(cuLibraryGetModule)(&module, library) != CUDA_SUCCESS) return;
  Agent::Get().images.Derive(module, library);
  GetModuleGlobal(call, address, size, module, name);
}

void Unload(Call& /*call*/, const void* handle) {
  Agent& agent = Agent::Get();
  if (agent.session() != nullptr) agent.session()->kernels.Unload(handle);
  agent.images.Unload(handle);
}

}  // namespace

WARPTAPE_HOOK(cuModuleLoadData, 2, kLoadModule)
WARPTAPE_HOOK(cuModuleLoadDataEx, 5, kLoadModule)
WARPTAPE_HOOK(cuModuleLoadFatBinary, 2, kLoadModule)
WARPTAPE_HOOK(cuModuleLoad, 2, kLoadFile)
WARPTAPE_HOOK(cuLibraryLoadData, 8, LoadLibrary)
WARPTAPE_HOOK(cuLibraryLoadFromFile, 8, kLoadFile)
WARPTAPE_HOOK(cuLibraryGetModule, 2, kDerive)
WARPTAPE_HOOK(cuLibraryGetKernel, 3, kDerive)
WARPTAPE_HOOK(cuKernelGetFunction, 2, kDerive)
WARPTAPE_HOOK(cuLibraryEnumerateKernels, 3, EnumerateKernels)
WARPTAPE_HOOK(cuModuleGetGlobal_v2, 4, GetModuleGlobal)
WARPTAPE_HOOK(cuLibraryGetGlobal, 4, GetLibraryGlobal)
WARPTAPE_HOOK(cuModuleUnload, 1, Unload)
WARPTAPE_HOOK(cuLibraryUnload, 1, Unload)

}  // namespace warptape::agent
