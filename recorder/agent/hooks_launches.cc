#include "recorder/agent/operation.h"

namespace warptape::agent {
namespace {

void Launch(Call& call, const LaunchRequest& request, CUstream handle) {
  Agent& agent = Agent::Get();
  Session& session = agent.Start();
  Stream* stream = session.FindStream(call.Resolve(handle));
  if (stream == nullptr) return;
  Report report;
  schema::Launch::Builder launch = BeginOperation(report, *stream).initLaunch();
  if (session.kernels.Describe(*stream->context, request, launch)) {
    const bool by_name = session.kernels.IsChosenByName(launch.getKernel());
    Perform(call, *stream, report, session.selection.Takes(by_name, agent.ranges));
  } else if (call.Succeeds()) {
    session.link.Gap(schema::Gap::Subject::STATE,
                     "a launch is missing: the driver would not describe its kernel");
  }
}

template <bool kCooperative>
constexpr auto kLaunch = [](Call& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                            unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_memory, CUstream stream, void** parameters,
                            void** extra = nullptr) {
  static constexpr CUlaunchAttribute kAttribute{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                                .value = {.cooperative = 1}};
  Launch(call,
         {.function = function,
          .grid = {grid_x, grid_y, grid_z},
          .block = {block_x, block_y, block_z},
          .shared_memory = shared_memory,
          .parameters = parameters,
          .extra = extra,
          .attributes = {&kAttribute, kCooperative ? 1U : 0U}},
         stream);
};

void LaunchConfigured(Call& call, const CUlaunchConfig* config, CUfunction function,
                      void** parameters, void** extra) {
  if (config == nullptr) return;
  Launch(call,
         {.function = function,
          .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
          .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
          .shared_memory = config->sharedMemBytes,
          .parameters = parameters,
          .extra = extra,
          .attributes = {config->attrs, config->attrs != nullptr ? config->numAttrs : 0}},
         config->hStream);
}

// The calls from before CUDA 4 keep their arguments inside the driver.
constexpr auto kOldLaunch = [](Call& call, CUfunction /*function*/, int /*width*/ = 0,
                               int /*height*/ = 0,
                               CUstream stream = nullptr) { RecordOpaque(call, stream); };

void LaunchOnSeveralGpus(Call& call, CUDA_LAUNCH_PARAMS* /*launches*/, unsigned /*count*/,
                         unsigned /*flags*/) {
  Agent::Get().Start().link.Gap(schema::Gap::Subject::STATE,
                                fmt::format("launches by {} are missing", call.name()));
}

}  // namespace

WARPTAPE_TWIN_HOOKS(cuLaunchKernel, _ptsz, 11, kLaunch<false>)
WARPTAPE_TWIN_HOOKS(cuLaunchCooperativeKernel, _ptsz, 10, kLaunch<true>)
WARPTAPE_TWIN_HOOKS(cuLaunchKernelEx, _ptsz, 4, LaunchConfigured)
WARPTAPE_OLD_HOOK(cuLaunch, PFN_cuLaunch_v2000, 1, kOldLaunch)
WARPTAPE_OLD_HOOK(cuLaunchGrid, PFN_cuLaunchGrid_v2000, 3, kOldLaunch)
WARPTAPE_OLD_HOOK(cuLaunchGridAsync, PFN_cuLaunchGridAsync_v2000, 4, kOldLaunch)
WARPTAPE_OLD_HOOK(cuLaunchCooperativeKernelMultiDevice,
                  PFN_cuLaunchCooperativeKernelMultiDevice_v9000, 3, LaunchOnSeveralGpus)

}  // namespace warptape::agent
