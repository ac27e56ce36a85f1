#include "formats/dump_import.h"

#include <algorithm>
#include <unordered_map>

#include "formats/demangle.h"
#include "formats/dim3.h"
#include "formats/dumped_halts.h"
#include "formats/fatbin.h"
#include "formats/kernel_layout.h"
#include "formats/parallel.h"

namespace warptape {
namespace {

using Subject = schema::Gap::Subject;

class Importer {
 public:
  Importer(const CoreDump& dump, TapeWriter& writer, CodeWriter& code)
      : dump_(dump), writer_(writer), code_(code), halts_(dump) {}

  void Run(const AmendHalt& amend) {
    for (std::uint32_t i = 0; i < dump_.devices().size(); ++i) DefineDevice(i);
    for (const CoreDump::Grid& grid : dump_.grids()) DefineModule(halts_.KernelOf(grid).code);
    for (const CoreDump::Memory& memory : dump_.memory()) AddMemory(memory);
    writer_.AddGap(Subject::STATE,
                   dump_.has_global_memory()
                       ? "a core dump has memory as it was at the halt, not before the launch"
                       : "global memory is missing: the core dump was made without it");
    // A tape ends with the cause of death.
    std::for_each(dump_.grids().rbegin(), dump_.grids().rend(),
                  [&](const CoreDump::Grid& grid) { AddGrid(grid, amend); });
    if (!dump_.grids().empty()) return;
    Draft<schema::Event> event;
    event->initOperation().setOpaque("import");
    writer_.Add(event->asReader());
    event->initStop().setKind(schema::Stop::Kind::COPY);
    writer_.Add(event->asReader());
  }

 private:
  struct Global {
    ModuleGlobal variable;
    std::uint64_t size = 0;
    std::uint32_t module = 0;
  };

  // Each device gets one context and one stream, with its own number.
  void DefineDevice(std::uint32_t index) {
    Draft<schema::Definition> definition;
    schema::Context::Builder context = definition->initContext();
    context.setId(index + 1);
    context.setGpu(dump_.devices()[index].name.c_str());
    context.setArchitecture(static_cast<std::uint16_t>(dump_.devices()[index].architecture));
    context.setDriverVersion(dump_.driver_version());
    writer_.Define(*definition);
    schema::Stream::Builder stream = definition->initStream();
    stream.setId(index + 1);
    stream.setContext(index + 1);
    stream.setKind(schema::Stream::Kind::NON_BLOCKING);
    writer_.Define(*definition);
  }

  // The image as it was loaded equals a recording's, so it is the better one where it is whole.
  std::shared_ptr<const CodeImage> ImageOf(const DumpedHalts::Code& code) const {
    try {
      Bytes loaded = dump_.Read(dump_.modules()[code.module].image);
      if (Elf::Recognises(loaded)) return std::make_shared<const CodeImage>(std::move(loaded));
    } catch (const Error& error) {
      if (!error.is_bad_input()) throw;
    }
    return std::make_shared<const CodeImage>(code.image);
  }

  void DefineModule(const DumpedHalts::Code* code) {
    const auto id = static_cast<std::uint32_t>(modules_.size() + 1);
    if (code == nullptr || !modules_.try_emplace(code, id).second) return;
    const std::shared_ptr<const CodeImage> image = ImageOf(*code);
    code_.AddModule(id, image, /*is_programs_own=*/true);
    Draft<schema::Definition> definition;
    schema::Module::Builder module = definition->initModule();
    module.setId(id);
    module.setOrigin("a core dump");
    module.setArchitecture(static_cast<std::uint16_t>(ImagesIn(image->bytes())[0].architecture));
    writer_.StoreBlob(image->bytes(), module.initImage());
    writer_.Define(*definition);

    std::unordered_map<std::string_view, const Elf::Symbol*> placed;
    for (const Elf::Symbol& symbol : code->map->symbols()) placed[symbol.name] = &symbol;
    for (ModuleGlobal& variable : image->Globals()) {
      const auto symbol = placed.find(variable.name);
      if (symbol == placed.end() || symbol->second->size == 0) continue;
      globals_[symbol->second->value] = {std::move(variable), symbol->second->size, id};
    }
  }

  // A block is cut around the variables that lie in it, so that those have their names.
  void AddMemory(CoreDump::Memory rest) {
    const auto take = [&](std::uint64_t size, const Global* global) {
      if (size != 0) AddBuffer({rest.address, rest.offset, size, rest.managed}, global);
      rest = {rest.address + size, rest.offset + size, rest.size - size, rest.managed};
    };
    for (auto next = globals_.lower_bound(rest.address);
         next != globals_.end() && next->first < rest.address + rest.size; ++next) {
      const auto& [address, global] = *next;
      if (address < rest.address || global.size > rest.address + rest.size - address) continue;
      take(address - rest.address, nullptr);
      take(global.size, &global);
    }
    take(rest.size, nullptr);
  }

  void AddBuffer(const CoreDump::Memory& memory, const Global* global) {
    using Kind = schema::Buffer::Kind;
    std::vector<Fingerprint> prints(ChunkCount(memory.size));
    ParallelFor(prints.size(), 64, [&](std::size_t i) {
      thread_local Bytes chunk;
      chunk.resize(ChunkLength(memory.size, i));
      dump_.file().Read(memory.offset + (i * kChunkSize), chunk);
      prints[i] = writer_.StoreAll(chunk).front();
    });
    Draft<schema::Event> event;
    schema::Buffer::Builder buffer = event->initAllocate();
    buffer.setId(buffer_count_++);
    buffer.setContext(dump_.grids().empty() ? 1 : dump_.grids().front().device + 1);
    buffer.setAddress(memory.address);
    buffer.setSize(memory.size);
    buffer.setBaseline(AsData(prints));
    buffer.setInitialised(true);
    if (global != nullptr) {
      buffer.setKind(global->variable.constant ? Kind::CONSTANT : Kind::GLOBAL);
      buffer.setName(global->variable.name.c_str());
      buffer.setModule(global->module);
    }
    if (memory.managed) buffer.setKind(Kind::MANAGED);
    writer_.Add(event->asReader());
  }

  void AddGrid(const CoreDump::Grid& grid, const AmendHalt& amend) {
    Draft<schema::Definition> definition;
    Draft<schema::Event> event;
    schema::Kernel::Builder kernel = definition->initKernel();
    schema::Operation::Builder operation = event->initOperation();
    operation.setStream(grid.device + 1);
    Describe(grid, kernel, operation.initLaunch());
    writer_.Define(*definition);
    writer_.Add(event->asReader());

    code_.AddKernel(kernel.getModule(), AsText(kernel.asReader().getMangledName()));
    const DumpedHalts::Code* code = halts_.KernelOf(grid).code;
    const auto* failed = code != nullptr ? code->map->Holding(grid.fault.instruction) : nullptr;
    schema::Stop::Builder stop = event->initStop();
    stop.setKind(halts_.WriteHalt(grid, writer_, stop.initHalt(),
                                  failed != nullptr ? code_.SassOf(kernel.getModule(), failed->name)
                                                    : std::span<const std::string>()));
    if (amend) amend(grid, kernel, stop);
    code_.AddHalt(kernel.getModule(), AsText(kernel.asReader().getMangledName()), stop.getHalt());
    writer_.Add(event->asReader());
  }

  void Describe(const CoreDump::Grid& grid, schema::Kernel::Builder kernel,
                schema::Launch::Builder launch) {
    kernel.setId(++kernel_count_);
    kernel.setRegisters(grid.registers);
    launch.setKernel(kernel.getId());
    SetDim3(launch.initGrid(), grid.shape);
    SetDim3(launch.initBlock(), grid.block_shape);
    if (grid.cluster_shape[0] != 0) SetDim3(launch.initCluster(), grid.cluster_shape);
    const auto [code, function] = halts_.KernelOf(grid);
    if (function == nullptr) {
      kernel.setName(fmt::format("the kernel at {:#x}", grid.entry).c_str());
      return writer_.AddGap(Subject::CODE, fmt::format("the machine code of {} is missing",
                                                       AsText(kernel.asReader().getName())));
    }
    const std::string symbol(function->name);
    kernel.setMangledName(symbol.c_str());
    kernel.setName(Demangle(symbol).c_str());
    kernel.setModule(modules_.at(code));
    if (const auto print = code_.Image(kernel.getModule())->CodeOf(symbol)) {
      kernel.setCode(AsData(BytesOf(*print)));
    }
    const KernelLayout layout = LayoutOf(code->map->elf(), symbol);
    SetArguments(dump_.Read(grid.arguments), layout, kernel, launch);

    // A dump has only the whole of a block's shared memory, which comes in steps of 128 bytes.
    const std::uint64_t reserved = ReservedSharedMemory(dump_.devices()[grid.device].architecture);
    const std::uint64_t fixed = std::max(layout.static_shared_memory, reserved);
    const std::uint64_t whole =
        grid.blocks.empty() ? 0 : dump_.SizeOf(grid.blocks[0].shared_memory);
    kernel.setStaticSharedMemory(static_cast<std::uint32_t>(fixed - reserved));
    launch.setDynamicSharedMemory(
        static_cast<std::uint32_t>((whole - std::min(whole, fixed)) / 128 * 128));
  }

  void SetArguments(const Bytes& dumped, const KernelLayout& layout, schema::Kernel::Builder kernel,
                    schema::Launch::Builder launch) {
    std::uint32_t size = 0;
    for (const KernelLayout::Parameter& parameter : layout.parameters) {
      if (parameter.offset < size || parameter.offset + parameter.size > dumped.size()) {
        return writer_.AddGap(Subject::STATE, fmt::format("the arguments of {} are missing",
                                                          AsText(kernel.asReader().getName())));
      }
      size = parameter.offset + parameter.size;
    }
    auto ranges = kernel.initParameters(static_cast<unsigned>(layout.parameters.size()));
    Bytes arguments(size);
    for (unsigned i = 0; i < ranges.size(); ++i) {
      const auto [offset, length] = layout.parameters[i];
      ranges[i].setOffset(offset);
      ranges[i].setSize(length);
      std::copy_n(dumped.begin() + offset, length, arguments.begin() + offset);
    }
    launch.setArguments(AsData(arguments));
  }

  const CoreDump& dump_;
  TapeWriter& writer_;
  CodeWriter& code_;
  DumpedHalts halts_;
  std::map<const DumpedHalts::Code*, std::uint32_t> modules_;
  std::map<std::uint64_t, Global> globals_;
  std::uint32_t buffer_count_ = 0;
  std::uint32_t kernel_count_ = 0;
};

}  // namespace

void AddDump(const CoreDump& dump, TapeWriter& writer, CodeWriter& code, const AmendHalt& amend) {
  try {
    Importer(dump, writer, code).Run(amend);
  } catch (const Error& error) {
    throw error.In(dump.file().name());
  }
}

void ImportDump(const CoreDump& dump, File tape, CodeWriter::Options options) {
  TapeWriter writer(std::move(tape));
  Draft<schema::Definition> definition;
  schema::Run::Builder run = definition->initRun();
  run.setLevel(schema::Level::FULL);
  run.setImported(true);
  run.setRecorder(WARPTAPE_VERSION);
  run.setStartedAt(dump.seconds_since_1970() * 1'000'000'000);
  run.initArguments(1).set(0, AsData(AsBytes(std::string_view(dump.file().name()))));
  writer.Define(*definition);

  CodeWriter code(writer, std::move(options));
  AddDump(dump, writer, code);
  code.Finish({});
  writer.Flush();
  definition->initEnding().setUnknown();
  writer.Define(*definition);
  writer.Finish();
}

}  // namespace warptape
