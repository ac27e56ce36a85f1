#include "recorder/agent/kernels.h"

#include <algorithm>

#include "formats/dim3.h"
#include "recorder/agent/agent.h"
#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

// The arguments as one block, where the program gave them through `extra`.
ByteView PackedArguments(void** extra) {
  const std::byte* bytes = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const std::byte*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {bytes, bytes != nullptr ? size : 0};
}

// How much of its value an attribute uses. The rest is garbage, and some values are only handles.
std::size_t MeaningfulSize(CUlaunchAttributeID id) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return sizeof(int);
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      return 3 * sizeof(int);
    default:
      return 0;
  }
}

void SetAttributes(std::span<const CUlaunchAttribute> attributes, schema::Launch::Builder launch) {
  std::vector<const CUlaunchAttribute*> others;
  for (const CUlaunchAttribute& attribute : attributes) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      launch.setCooperative(value.cooperative != 0);
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0) {
      SetDim3(launch.initCluster(), {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z});
    } else if (MeaningfulSize(attribute.id) != 0) {
      others.push_back(&attribute);
    }
  }
  if (others.empty()) return;
  auto list = launch.initAttributes(static_cast<unsigned>(others.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    list[i].setId(others[i]->id);
    list[i].setValue(AsData(BytesOf(others[i]->value).first(MeaningfulSize(others[i]->id))));
  }
}

std::uint32_t Attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  CU(cuFuncGetAttribute)(&value, attribute, function);
  return static_cast<std::uint32_t>(value);
}

}  // namespace

bool Kernels::Describe(Context& context, const LaunchRequest& request,
                       schema::Launch::Builder launch) {
  const auto known = ids_.find({&context, request.function});
  const std::uint32_t id = known != ids_.end() ? known->second : Define(context, request.function);
  if (id == 0) return false;
  launch.setKernel(id);
  SetDim3(launch.initGrid(), request.grid);
  SetDim3(launch.initBlock(), request.block);
  launch.setDynamicSharedMemory(request.shared_memory);
  SetAttributes(request.attributes, launch);

  const Kernel& kernel = kernels_[id - 1];
  if (kernel.cluster[0] != 0 && !launch.hasCluster()) SetDim3(launch.initCluster(), kernel.cluster);
  capnp::Data::Builder arguments = launch.initArguments(static_cast<unsigned>(kernel.size));
  const ByteView packed = PackedArguments(request.extra);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const auto [offset, size] = kernel.parameters[i];
    if (request.parameters != nullptr && request.parameters[i] != nullptr) {
      std::memcpy(arguments.begin() + offset, request.parameters[i], size);
    } else if (offset < packed.size()) {
      std::memcpy(arguments.begin() + offset, &packed[offset],
                  std::min(size, packed.size() - offset));
    }
  }
  return true;
}

bool Kernels::IsChosenByName(std::uint32_t kernel) const { return kernels_[kernel - 1].chosen; }

std::span<const std::uint64_t> Kernels::GlobalsOf(std::uint32_t kernel) const {
  const auto module = modules_.find(kernels_[kernel - 1].module);
  if (module == modules_.end()) return {};
  return module->second.globals;
}

void Kernels::AddGlobals(Context& context, CUmodule module) {
  if (modules_.contains(module)) return;
  Report report;
  report->initKernel();
  Introduce(context, module, report);
}

void Kernels::Unload(const void* handle) {
  const std::shared_ptr<ModuleImage> image = Agent::Get().images.Find(handle);
  std::vector<std::uint64_t> globals;
  const std::size_t unloaded = std::erase_if(modules_, [&](const auto& entry) {
    if (entry.first != handle && (!image || entry.second.image != image)) return false;
    globals.insert(globals.end(), entry.second.globals.begin(), entry.second.globals.end());
    return true;
  });
  if (unloaded == 0) return;
  std::erase_if(ids_,
                [&](const auto& id) { return !modules_.contains(kernels_[id.second - 1].module); });
  for (const std::uint64_t address : globals) {
    session_.buffers.AwaitWriters(address);
    if (Buffer* buffer = session_.buffers.At(address)) session_.buffers.Remove(*buffer);
  }
}

void Kernels::ForgetContext(const Context& context) {
  std::erase_if(ids_, [&](const auto& id) { return id.first.first == &context; });
  std::erase_if(modules_, [&](const auto& module) { return module.second.context == &context; });
}

std::uint32_t Kernels::Define(Context& context, CUfunction handle) {
  const CurrentContext current(context.handle());
  CUfunction function = handle;
  const char* name = nullptr;
  Kernel kernel;
  // Loading a kernel can wait for those that are running.
  const bool exists = handle != nullptr && Unlocked([&] {
                        if (CU(cuFuncGetName)(&name, handle) != CUDA_SUCCESS &&
                            CU(cuKernelGetFunction)(
                                &function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS) {
                          return false;
                        }
                        CU(cuFuncLoad)(function);
                        return CU(cuFuncGetName)(&name, function) == CUDA_SUCCESS &&
                               CU(cuFuncGetModule)(&kernel.module, function) == CUDA_SUCCESS;
                      });
  if (!exists) return 0;
  ModuleImages& images = Agent::Get().images;
  if (images.Find(handle)) images.Derive(kernel.module, handle);

  for (std::size_t offset = 0, size = 0; CU(cuFuncGetParamInfo)(function, kernel.parameters.size(),
                                                                &offset, &size) == CUDA_SUCCESS;) {
    kernel.parameters.emplace_back(offset, size);
    kernel.size = std::max(kernel.size, offset + size);
  }
  // The program may have set these by a call, which leaves no mark in the code.
  kernel.cluster = {Attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                    Attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                    Attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  kernels_.push_back(kernel);
  const auto id = static_cast<std::uint32_t>(kernels_.size());
  Report report;
  schema::Kernel::Builder out = report->initKernel().initDefinition();
  out.setId(id);
  out.setMangledName(name);
  out.setRegisters(Attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS));
  out.setStaticSharedMemory(Attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  auto parameters = out.initParameters(static_cast<unsigned>(kernel.parameters.size()));
  for (unsigned i = 0; i < parameters.size(); ++i) {
    parameters[i].setOffset(kernel.parameters[i].first);
    parameters[i].setSize(kernel.parameters[i].second);
  }
  const bool chosen = Introduce(context, kernel.module, report);
  kernels_[id - 1].chosen = chosen;
  return ids_[{&context, handle}] = id;
}

bool Kernels::Introduce(Context& context, CUmodule handle, Report& report) {
  Module& module = modules_[handle];
  module.context = &context;
  if (!module.image) module.image = Agent::Get().images.Find(handle);
  if (module.image && module.image->id == 0) {
    Report image;
    image->initModule().setId(module.image->id = ++image_count_);
    image->getModule().setBytes(AsData(module.image->bytes));
    image->getModule().setOrigin(module.image->origin.c_str());
    session_.link.Send(image);
    module.image->bytes = module.image->copy = Bytes();
  }
  protocol::Kernel::Builder kernel = report->getKernel();
  kernel.setContext(context.id());
  kernel.getDefinition().setModule(module.image ? module.image->id : 0);
  kernel.setAnswer(session_.level != schema::Level::TRACE || session_.live);
  if (!kernel.getAnswer()) {
    session_.link.Send(report);
    return true;
  }
  // Only the collector can unpack the image, and no driver call lists a module's globals.
  const auto answer = session_.link.Ask(report);
  if ((*answer)->getWatched()) watched_.insert(kernel.getDefinition().getId());
  if (module.images_read.insert((*answer)->getModule()).second) {
    for (const auto global : (*answer)->asReader().getGlobals()) {
      AddGlobal(handle, global, (*answer)->getModule());
    }
  }
  return (*answer)->getChosen();
}

void Kernels::AddGlobal(CUmodule handle, protocol::KernelAnswer::Global::Reader global,
                        std::uint32_t image) {
  using Kind = schema::Buffer::Kind;
  CUdeviceptr address = 0;
  std::size_t size = 0;
  if (CU(cuModuleGetGlobal)(&address, &size, handle, global.getName().cStr()) != CUDA_SUCCESS) {
    session_.link.Gap(schema::Gap::Subject::STATE,
                      fmt::format("the global {} is missing: the driver would not give its address",
                                  AsText(global.getName())));
    return;
  }
  Module& module = modules_.at(handle);
  module.globals.push_back(address);
  if (session_.buffers.Containing(address) != nullptr) return;
  unsigned managed = 0;
  CU(cuPointerGetAttribute)(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  const Kind kind = global.getConstant() ? Kind::CONSTANT : Kind::GLOBAL;
  session_.buffers.Add({.kind = managed != 0 ? Kind::MANAGED : kind,
                        .address = address,
                        .size = size,
                        .context = module.context,
                        .foreign = managed != 0,
                        .name = global.getName().cStr(),
                        .module = image});
}

}  // namespace warptape::agent
