#include "formats/core_dump.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "formats/core_dump_layout.h"
#include "formats/ids.h"

namespace warptape {
namespace {

namespace layout = dump_layout;
using Part = CoreDump::Part;

// A deeper stack is cut here, since runaway recursion is a common reason for a dump.
constexpr std::size_t kMostCalls = 127;

const InputLimit& SizeLimit(std::uint32_t type) {
  switch (type) {
    case layout::kGlobalMemory:
    case layout::kManagedMemory:
      return limit::kImportedMemory;
    case layout::kImage:
    case layout::kPlacedImage:
      return limit::kStoredFile;
    case layout::kRegisters:
    case layout::kPredicates:
    case layout::kUniformRegisters:
    case layout::kUniformPredicates:
      return limit::kRegisters;
    case layout::kLocalMemory:
    case layout::kCalls:
    case layout::kArguments:
      return limit::kThreadMemory;
    default:
      return limit::kDumpSection;
  }
}

// `earlier` entries of other tables count toward the limit too.
template <typename Entry>
std::vector<Entry> Entries(const CoreDump& dump, const ElfSectionHeader& table, ByteView bytes,
                           const InputLimit& limit, std::size_t earlier = 0) {
  if (bytes.empty()) return {};
  if (table.entry_size < Entry::kLeastSize || bytes.size() % table.entry_size != 0) {
    throw dump.Damage("a table's entries have the wrong size");
  }
  limit.Check(earlier + (bytes.size() / table.entry_size), dump.file().name());
  std::vector<Entry> entries(bytes.size() / table.entry_size);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::memcpy(&entries[i], &bytes[i * table.entry_size],
                std::min<std::size_t>(sizeof(Entry), table.entry_size));
  }
  return entries;
}

std::array<std::byte, 20> StartOf(const File& file) {
  std::array<std::byte, 20> start{};
  file.Read(0, std::span(start).first(std::min<std::uint64_t>(start.size(), file.size())));
  return start;
}

ElfFile OpenDump(const std::filesystem::path& path) {
  File file = File::Open(path);
  const std::string name = file.name();
  if (!CoreDump::Recognises(file)) {
    throw Error(ErrorKind::kNotOurs, "{} is not a CUDA core dump", name);
  }
  try {
    return ElfFile(std::move(file));
  } catch (const Error& error) {
    throw error.In(name);
  }
}

}  // namespace

// A section names its table in `link`, and its entry there in `info`.
class CoreDump::Loader {
 public:
  explicit Loader(CoreDump& dump) : dump_(dump), sections_(dump.elf_.sections()) {}

  void Load() {
    CheckSizes();
    IndexChildren();
    LoadMemory();
    const std::vector<Part> tables = Under(Part{}, layout::kDevices);
    if (tables.size() != 1) throw dump_.Damage("it does not have one table of devices");
    LoadDevices(tables.front());
    for (const Part contexts : Under(tables.front(), layout::kContexts)) {
      for (const Part modules : Under(contexts, layout::kModules)) LoadModules(modules);
    }
    for (const Part grids : Under(tables.front(), layout::kGrids)) LoadGrids(grids);
    for (const Part processors : Under(tables.front(), layout::kProcessors)) {
      LoadProcessors(processors);
    }
    std::vector<Grid>& grids = dump_.grids_;
    PlaceStrayFault();
    std::erase_if(grids, [](const Grid& g) { return g.warps.empty() && g.fault.exception == 0; });
    limit::kRunningGrids.Check(grids.size(), dump_.file().name());
    std::ranges::stable_sort(grids, {}, [](const Grid& grid) { return grid.fault.exception == 0; });
  }

 private:
  void CheckSizes() const {
    const std::uint64_t file_size = dump_.file().size();
    std::uint64_t total = 0;
    for (const ElfSectionHeader& section : sections_) {
      if (section.type < layout::kManagedMemory || section.type > layout::kMetadata) continue;
      SizeLimit(section.type).Check(section.size, dump_.file().name());
      if (section.offset > file_size || section.size > file_size - section.offset) {
        throw dump_.Damage("a section lies past its end");
      }
      total += section.size;
      if (total > file_size) throw dump_.Damage("its sections overlap");
    }
    limit::kImportedMemory.Check(total, dump_.file().name());
  }

  void IndexChildren() {
    std::vector<std::uint32_t>& first = dump_.first_child_;
    first.resize(sections_.size() + 2);
    for (std::size_t i = 1; i < sections_.size(); ++i) {
      if (sections_[i].link >= sections_.size()) throw dump_.Damage("a section has no table");
      ++first[sections_[i].link + 1];
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    std::vector<std::uint32_t> next = first;
    dump_.children_.resize(first.back());
    for (std::uint32_t i = 1; i < sections_.size(); ++i) {
      dump_.children_[next[sections_[i].link]++] = Part{i};
    }
  }

  void LoadMemory() {
    std::vector<Memory> found;
    for (const layout::Type type : {layout::kGlobalMemory, layout::kManagedMemory}) {
      for (const Part part : Under(Part{}, type)) {
        const ElfSectionHeader& section = dump_.Header(part);
        if (section.address == 0 || section.size == 0 || section.size > ~section.address) continue;
        found.push_back(
            {section.address, section.offset, section.size, type == layout::kManagedMemory});
      }
    }
    // Two constant banks can be the same memory.
    std::ranges::sort(found, {}, [](const Memory& m) { return std::pair(m.address, ~m.size); });
    std::uint64_t end = 0;
    for (Memory memory : found) {
      const std::uint64_t seen = end - std::min(end, memory.address);
      if (seen >= memory.size) continue;
      end = memory.address + memory.size;
      dump_.memory_.push_back(
          {memory.address + seen, memory.offset + seen, memory.size - seen, memory.managed});
    }
    dump_.has_global_memory_ = !found.empty();
    for (const Part part : Under(Part{}, layout::kMetadata)) {
      Bytes bytes = dump_.Read(part);
      bytes.resize(sizeof(layout::Metadata));
      const auto metadata = warptape::Load<layout::Metadata>(bytes);
      dump_.driver_version_ = (1000 * metadata.cuda_major) + (10 * metadata.cuda_minor);
      dump_.time_ = metadata.time;
      dump_.has_global_memory_ &= (metadata.flags & layout::Metadata::kSkippedGlobalMemory) == 0;
    }
  }

  void LoadDevices(Part table) {
    constexpr std::uint32_t kStringTable = 3;
    // There are two. The one that names the sections is large and of no use.
    const std::vector<Part> tables = Under(Part{}, kStringTable);
    const auto strings = std::ranges::find_if(
        tables, [&](Part part) { return Number(part) != dump_.elf_.names_section(); });
    Bytes names;
    if (strings != tables.end() && dump_.SizeOf(*strings) <= limit::kDumpSection.most) {
      names = dump_.Read(*strings);
    }
    for (const layout::Device& device : Table<layout::Device>(table, limit::kDevices)) {
      const std::string_view name =
          AsText(names).substr(std::min<std::uint64_t>(device.name, names.size()), 256);
      dump_.devices_.push_back(
          {std::string(name.substr(0, name.find('\0'))), (10 * device.major) + device.minor});
    }
  }

  void LoadModules(Part table) {
    const auto entries = Table<layout::Module>(table, limit::kDumpEntries, dump_.modules_.size());
    const auto images = ByEntry(table, layout::kImage, entries.size());
    const auto placed = ByEntry(table, layout::kPlacedImage, entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      module_numbers_[entries[i].handle] = static_cast<std::uint32_t>(dump_.modules_.size());
      dump_.modules_.push_back({images[i], placed[i]});
    }
  }

  void LoadGrids(Part table) {
    const auto entries = Table<layout::Grid>(table, limit::kDumpEntries, dump_.grids_.size());
    const auto arguments = ByEntry(table, layout::kArguments, entries.size());
    const std::uint32_t device = DeviceOf(table);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const layout::Grid& entry = entries[i];
      grid_numbers_[{device, entry.id}] = dump_.grids_.size();
      Grid& grid = dump_.grids_.emplace_back(Grid{.device = device,
                                                  .entry = entry.entry,
                                                  .registers = entry.registers,
                                                  .shape = entry.shape,
                                                  .block_shape = entry.block_shape,
                                                  .cluster_shape = entry.cluster_shape,
                                                  .arguments = arguments[i]});
      const auto module = module_numbers_.find(entry.module);
      if (module != module_numbers_.end()) grid.module = module->second;
    }
  }

  void LoadProcessors(Part table) {
    const std::uint32_t device = DeviceOf(table);
    for (const layout::Processor& entry : Table<layout::Processor>(table, limit::kDumpEntries)) {
      if (entry.exception == 0 || stray_fault_.instruction != 0) continue;
      stray_fault_ = {entry.exception, entry.has_error_address != 0 ? entry.error_address : 0};
      stray_device_ = device;
    }
    for (const Part blocks : Under(table, layout::kBlocks)) LoadBlocks(device, blocks);
  }

  void LoadBlocks(std::uint32_t device, Part table) {
    const auto entries = Table<layout::Block>(table, limit::kDumpEntries, block_count_);
    block_count_ += entries.size();
    const auto shared = ByEntry(table, layout::kSharedMemory, entries.size());
    const auto warps = ByEntry(table, layout::kWarps, entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto number = grid_numbers_.find({device, entries[i].grid});
      if (number == grid_numbers_.end()) throw dump_.Damage("a block belongs to no grid");
      Grid& grid = dump_.grids_[number->second];
      grid.blocks.push_back({entries[i].index, shared[i]});
      if (warps[i] != Part{}) LoadWarps(warps[i], grid);
    }
  }

  void LoadWarps(Part table, Grid& grid) {
    const auto entries = Table<layout::Warp>(table, limit::kDumpEntries, warp_count_);
    warp_count_ += entries.size();
    const auto lanes = ByEntry(table, layout::kLanes, entries.size());
    const auto registers = ByEntry(table, layout::kUniformRegisters, entries.size());
    const auto predicates = ByEntry(table, layout::kUniformPredicates, entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const layout::Warp& entry = entries[i];
      const auto threads = Table<layout::Lane>(lanes[i], limit::kLanes);
      if (threads.empty()) continue;
      Warp& warp =
          grid.warps.emplace_back(Warp{.block = static_cast<std::uint32_t>(grid.blocks.size() - 1),
                                       .valid_lanes = entry.valid_lanes,
                                       .active_lanes = entry.active_lanes,
                                       .lanes_in_driver = entry.lanes_in_driver,
                                       .at_breakpoint = entry.at_breakpoint != 0,
                                       .lanes = lanes[i],
                                       .uniform_registers = registers[i],
                                       .uniform_predicates = predicates[i]});
      if (dump_.Header(table).entry_size >= layout::Warp::kSizeWithBarrier &&
          entry.barrier_scope != ~0U) {
        warp.at_barrier = entry.barrier_scope != 0;
      }
      for (const layout::Lane& thread : threads) {
        if (thread.number >= limit::kLanes.most) throw dump_.Damage("a warp has over 32 lanes");
        if (warp.fault.exception == 0) warp.fault.exception = thread.exception;
      }
      if (warp.fault.exception == 0) continue;
      if (entry.has_error_address != 0) warp.fault.instruction = entry.error_address;
      if (grid.fault.exception == 0) grid.fault = warp.fault;
    }
  }

  // Only its SM remembers a fault whose warp has exited, and its grid may have gone too. The
  // kernel that starts nearest below the instruction is then the likeliest.
  void PlaceStrayFault() {
    std::vector<Grid>& grids = dump_.grids_;
    if (stray_fault_.exception == 0 ||
        std::ranges::any_of(grids, [](const Grid& grid) { return grid.fault.exception != 0; })) {
      return;
    }
    const auto nearest = std::ranges::min_element(grids, {}, [&](const Grid& grid) {
      return std::pair(grid.device != stray_device_, stray_fault_.instruction - grid.entry);
    });
    if (nearest != grids.end() && nearest->device == stray_device_) {
      nearest->fault = stray_fault_;
    } else {
      grids.push_back({.device = stray_device_, .fault = stray_fault_});
    }
  }

  template <typename Entry>
  [[nodiscard]] std::vector<Entry> Table(Part part, const InputLimit& limit,
                                         std::size_t earlier = 0) const {
    return Entries<Entry>(dump_, dump_.Header(part), dump_.Read(part), limit, earlier);
  }

  [[nodiscard]] std::vector<Part> Under(Part parent, std::uint32_t type) const {
    std::vector<Part> parts;
    for (const Part child : dump_.ChildrenOf(parent)) {
      if (dump_.Header(child).type == type) parts.push_back(child);
    }
    return parts;
  }

  [[nodiscard]] std::vector<Part> ByEntry(Part table, layout::Type type, std::size_t count) const {
    std::vector<Part> parts(count);
    for (const Part child : Under(table, type)) {
      if (dump_.Header(child).info < count) parts[dump_.Header(child).info] = child;
    }
    return parts;
  }

  [[nodiscard]] std::uint32_t DeviceOf(Part table) const {
    const std::uint32_t device = dump_.Header(table).info;
    if (device >= dump_.devices_.size()) throw dump_.Damage("a table belongs to no device");
    return device;
  }

  CoreDump& dump_;
  const std::vector<ElfSectionHeader>& sections_;
  std::map<std::uint64_t, std::uint32_t> module_numbers_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> grid_numbers_;
  std::size_t block_count_ = 0;
  std::size_t warp_count_ = 0;
  Fault stray_fault_;
  std::uint32_t stray_device_ = 0;
};

bool CoreDump::Recognises(const File& file) {
  constexpr std::uint16_t kCore = 4;
  constexpr std::uint16_t kCuda = 190;
  const auto start = StartOf(file);
  return Elf::Recognises(start) && Load<std::uint16_t>(start, 16) == kCore &&
         Load<std::uint16_t>(start, 18) == kCuda;
}

CoreDump::CoreDump(const std::filesystem::path& path) : elf_(OpenDump(path)) {
  if (elf_.sections().empty()) throw Damage("it was not finished, and has no table of sections");
  Loader(*this).Load();
}

Error CoreDump::Damage(std::string_view what) const {
  return {ErrorKind::kDamaged, "{} is damaged: {}", file().name(), what};
}

const ElfSectionHeader& CoreDump::Header(Part part) const {
  // The first section's own header may hold the number of sections as its size.
  static constexpr ElfSectionHeader kNone{};
  return part == Part{} ? kNone : elf_.sections()[Number(part)];
}

std::span<const Part> CoreDump::ChildrenOf(Part parent) const {
  const std::uint32_t first = first_child_[Number(parent)];
  return std::span(children_).subspan(first, first_child_[Number(parent) + 1] - first);
}

std::uint64_t CoreDump::SizeOf(Part part) const { return Header(part).size; }

Bytes CoreDump::Read(Part part) const {
  Bytes bytes(SizeOf(part));
  file().Read(Header(part).offset, bytes);
  return bytes;
}

CoreDump::Threads CoreDump::ReadThreads(const Warp& warp) const {
  std::vector<Part> parts{warp.uniform_registers, warp.uniform_predicates, warp.lanes};
  std::array<std::array<Part, 4>, limit::kLanes.most> of_lane{};
  for (const Part child : ChildrenOf(warp.lanes)) {
    static constexpr std::array kTypes{layout::kRegisters, layout::kPredicates,
                                       layout::kLocalMemory, layout::kCalls};
    const std::size_t slot = std::ranges::find(kTypes, Header(child).type) - kTypes.begin();
    if (slot < kTypes.size() && Header(child).info < limit::kLanes.most) {
      of_lane[Header(child).info][slot] = child;
    }
  }
  for (const auto& slots : of_lane) parts.insert(parts.end(), slots.begin(), slots.end());

  // A warp's sections lie together, so one read takes them all.
  std::uint64_t begin = ~std::uint64_t{0};
  std::uint64_t end = 0;
  std::uint64_t total = 0;
  for (const Part part : parts) {
    if (SizeOf(part) == 0) continue;
    begin = std::min(begin, Header(part).offset);
    end = std::max(end, Header(part).offset + SizeOf(part));
    total += SizeOf(part);
  }
  Threads threads;
  const bool together = end - begin <= 2 * total;
  if (together) file().Read(begin, threads.storage.emplace_back(end - begin));
  const auto bytes_of = [&](Part part) -> ByteView {
    if (SizeOf(part) == 0) return {};
    if (!together) return threads.storage.emplace_back(Read(part));
    return ByteView(threads.storage.front()).subspan(Header(part).offset - begin, SizeOf(part));
  };

  threads.uniform_registers = bytes_of(warp.uniform_registers);
  threads.uniform_predicates = bytes_of(warp.uniform_predicates);
  for (const layout::Lane& entry :
       Entries<layout::Lane>(*this, Header(warp.lanes), bytes_of(warp.lanes), limit::kLanes)) {
    const auto [registers, predicates, local, calls] = of_lane[threads.lanes.size()];
    Lane& lane = threads.lanes.emplace_back(Lane{.number = entry.number % 32,
                                                 .thread = entry.thread,
                                                 .exception = entry.exception,
                                                 .stack = {entry.address},
                                                 .registers = bytes_of(registers),
                                                 .predicates = bytes_of(predicates),
                                                 .local_memory = bytes_of(local),
                                                 .local_address = Header(local).address});
    auto stack = Entries<layout::Call>(*this, Header(calls), bytes_of(calls), limit::kDumpEntries);
    std::ranges::stable_sort(stack, {}, &layout::Call::level);
    stack.resize(std::min(stack.size(), kMostCalls));
    for (const layout::Call& call : stack) lane.stack.push_back(call.return_address);
  }
  return threads;
}

std::string ExceptionName(std::uint32_t exception) {
  static constexpr std::array<std::string_view, 35> kNames{"",
                                                           "Lane Illegal Address",
                                                           "Lane User Stack Overflow",
                                                           "Device Hardware Stack Overflow",
                                                           "Warp Illegal Instruction",
                                                           "Warp Out-of-range Address",
                                                           "Warp Misaligned Address",
                                                           "Warp Invalid Address Space",
                                                           "Warp Invalid PC",
                                                           "Warp Hardware Stack Overflow",
                                                           "Device Illegal Address",
                                                           "Lane Misaligned Address",
                                                           "Warp Assert",
                                                           "Lane Syscall Error",
                                                           "Warp Illegal Address",
                                                           "Invalid Managed Memory Access",
                                                           "",
                                                           "Cluster Out-of-range Address",
                                                           "Cluster Target Block Not Present",
                                                           "Warp Stack Canary",
                                                           "Warp Tensor Memory Access Check",
                                                           "Warp Tensor Memory Leak",
                                                           "Warp Call Requires Newer Driver",
                                                           "Warp Misaligned PC",
                                                           "Warp PC Overflow",
                                                           "Warp Misaligned Register",
                                                           "Warp Illegal Instruction Encoding",
                                                           "Warp Illegal Instruction Parameter",
                                                           "Warp Out-of-range Register",
                                                           "Warp Invalid Constant Address",
                                                           "Warp MMU Fault",
                                                           "Warp Barrier Arrival Error",
                                                           "Cluster Poison",
                                                           "Warp API Stack Error",
                                                           "Warp Block Not Present"};
  return exception < kNames.size() && !kNames[exception].empty()
             ? std::string(kNames[exception])
             : fmt::format("GPU exception {}", static_cast<std::int32_t>(exception));
}

}  // namespace warptape
