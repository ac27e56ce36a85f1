#include "formats/dumped_halts.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "formats/dim3.h"
#include "formats/dumped_threads.h"
#include "formats/fault_access.h"
#include "formats/parallel.h"

namespace warptape {
namespace {

using Grid = CoreDump::Grid;
using Lane = CoreDump::Lane;

// The lane that speaks for a warp: one that failed, or else one that is active.
const Lane& Spokesman(const CoreDump::Warp& warp, const CoreDump::Threads& threads) {
  return *std::ranges::min_element(threads.lanes, {}, [&](const Lane& lane) {
    return std::pair(lane.exception == 0, (warp.active_lanes >> lane.number & 1) == 0);
  });
}

// Lane 0's thread, even where that has exited.
CoreDump::Index3 FirstThread(const Grid& grid, const Lane& lane) {
  const std::uint64_t width = std::max(grid.block_shape[0], 1U);
  const std::uint64_t height = std::max(grid.block_shape[1], 1U);
  const auto [x, y, z] = lane.thread;
  const std::uint64_t first = (x + (width * (y + (height * z)))) / 32 * 32;
  return {static_cast<std::uint32_t>(first % width),
          static_cast<std::uint32_t>(first / width % height),
          static_cast<std::uint32_t>(first / width / height)};
}

// Moves the top of the stack back to the instruction that failed.
void BlameFault(const CodeMap* code, std::uint64_t instruction, Stack& stack) {
  if (instruction == 0) return;
  const auto function_at = [&](std::uint64_t address) {
    const std::vector<SourceFrame> frames = code->FramesAt(address);
    return frames.empty() ? "" : frames.back().function;
  };
  const auto same = std::ranges::find_if(stack, [&](const StackEntry& entry) {
    return code == nullptr || function_at(entry.instruction) == function_at(instruction);
  });
  // Since then it has made calls, or has returned from that function.
  if (same != stack.end()) stack.erase(stack.begin(), same + 1);
  stack.insert(stack.begin(), {.instruction = instruction, .address = instruction});
}

// The first lane whose address explains the warp's fault, which it puts in `halt`; or null.
const Lane* FindGuilty(const CoreDump& dump, const CodeMap& code, const CoreDump::Warp& warp,
                       const CoreDump::Threads& threads, std::span<const std::string> sass,
                       schema::Halt::Builder halt) {
  const CodeMap::Function* function = code.Holding(warp.fault.instruction);
  if (function == nullptr) return nullptr;
  const std::uint64_t first = (warp.fault.instruction - function->address) / kInstructionSize;
  for (const Lane& lane : threads.lanes) {
    const std::uint64_t next = (lane.stack.front() - function->address) / kInstructionSize;
    if (lane.exception == 0 || next <= first || next > sass.size()) continue;
    const std::optional<FaultAccess> access = AccessOf(sass.subspan(first, next - first));
    const auto address = access ? access->AddressIn(lane.registers, lane.predicates) : std::nullopt;
    if (!address) continue;
    const auto holds = [&](const CoreDump::Memory& m) { return *address - m.address < m.size; };
    if ((lane.exception == CoreDump::kMisalignedAddress && *address % access->size != 0) ||
        (lane.exception == CoreDump::kIllegalAddress && dump.has_global_memory() &&
         std::ranges::none_of(dump.memory(), holds))) {
      halt.setFaultAddress(*address);
      halt.setAccess(access->writes ? schema::Halt::Access::WRITE : schema::Halt::Access::READ);
      halt.setAccessSize(access->size);
      return &lane;
    }
  }
  return nullptr;
}

struct WarpSummary {
  CoreDump::Index3 first_thread{};
  Stack stack;
  std::uint64_t barrier = 0;
  std::uint64_t size = 0;
  std::vector<Fingerprint> chunks;
};

WarpSummary StoreWarp(const CoreDump& dump, const Grid& grid, const CoreDump::Warp& warp,
                      FrameWriter& frames, TapeWriter& writer) {
  const CoreDump::Threads threads = dump.ReadThreads(warp);
  Draft<schema::Threads> message;
  auto list = message->initThreads(static_cast<unsigned>(threads.lanes.size()));
  BlobBatch blobs(writer);
  Stack stack;
  FrameWriter::Frames resolved;
  for (unsigned i = 0; i < list.size(); ++i) {
    const Lane& lane = threads.lanes[i];
    if (Stack own = StackOf(warp, lane); own != stack) resolved = frames.Resolve(stack = own);
    SetDim3(list[i].initBlock(), grid.blocks[warp.block].index);
    WriteThread(threads, lane, resolved, blobs, list[i]);
  }
  blobs.Store();
  Bytes record;
  AppendRecord(record, message->asReader());
  return {.first_thread = FirstThread(grid, threads.lanes.front()),
          .stack = StackOf(warp, Spokesman(warp, threads)),
          .size = record.size(),
          .chunks = writer.StoreAll(record, Content::kFile)};
}

// Without the driver's word for it, warps wait at a barrier only if they have all stopped at one
// place behind it, and some of their block has yet to come there.
void FindBarriers(const Grid& grid, const CodeMap* code, std::span<WarpSummary> summaries) {
  struct Queue {
    std::uint64_t place = 0;
    bool moving = false;
    int lanes = 0;
  };
  std::map<std::pair<std::uint32_t, std::uint64_t>, Queue> queues;  // By block and barrier.
  std::vector<int> block_lanes(grid.blocks.size());
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const CoreDump::Warp& warp = grid.warps[i];
    const std::uint64_t place = summaries[i].stack.front().instruction;
    if (warp.at_barrier.value_or(true)) summaries[i].barrier = BarrierBefore(code, place);
    Queue& queue =
        queues.try_emplace({warp.block, summaries[i].barrier}, Queue{place}).first->second;
    queue.moving |= place != queue.place || warp.at_breakpoint || warp.fault.exception != 0;
    queue.lanes += std::popcount(warp.active_lanes);
    block_lanes[warp.block] += std::popcount(warp.valid_lanes);
  }
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    const CoreDump::Warp& warp = grid.warps[i];
    const Queue& queue = queues.at({warp.block, summaries[i].barrier});
    if (!warp.at_barrier && (queue.moving || queue.lanes >= block_lanes[warp.block])) {
      summaries[i].barrier = 0;
    }
  }
}

void WriteSharedMemory(const CoreDump& dump, const Grid& grid, TapeWriter& writer,
                       schema::Halt::Builder halt) {
  const std::uint64_t start = ReservedSharedMemory(dump.devices()[grid.device].architecture);
  std::vector<CoreDump::Block> blocks = grid.blocks;
  std::erase_if(blocks,
                [&](const auto& block) { return dump.SizeOf(block.shared_memory) <= start; });
  if (blocks.empty()) return;
  std::ranges::sort(blocks, {}, [](const CoreDump::Block& block) {
    return std::tuple(block.index[2], block.index[1], block.index[0]);
  });
  std::vector<std::vector<Fingerprint>> chunks(blocks.size());
  ParallelFor(blocks.size(), 8, [&](std::size_t i) {
    chunks[i] = writer.StoreAll(ByteView(dump.Read(blocks[i].shared_memory)).subspan(start));
  });
  auto list = halt.initSharedMemory(static_cast<unsigned>(blocks.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    SetDim3(list[i].initBlock(), blocks[i].index);
    list[i].setAddress(start);
    list[i].initContents().setSize(dump.SizeOf(blocks[i].shared_memory) - start);
    list[i].getContents().setChunks(AsData(chunks[i]));
  }
}

void WriteFrames(FrameWriter& frames, const Stack& stack, schema::Warp::Builder warp) {
  const FrameWriter::Frames resolved = frames.Resolve(stack);
  FrameWriter::Write(resolved, warp.initFrames(static_cast<unsigned>(resolved.size())));
}

}  // namespace

// From sm_70 on, an instruction's low nine bits are its operation.
std::uint64_t BarrierBefore(const CodeMap* code, std::uint64_t address) {
  constexpr std::uint64_t kMostPassed = 32;
  constexpr unsigned kBarrier = 0x11d;
  constexpr unsigned kFirstOfBranchesAndMemory = 0x140;
  // In a barrier's upper half: BAR.ARV and DEFER_BLOCKING.
  constexpr std::uint64_t kOnlyArrives = 0x2000;
  constexpr std::uint64_t kDefers = 0x10000;
  const CodeMap::Function* function = code != nullptr ? code->Holding(address) : nullptr;
  if (function == nullptr) return 0;
  const ByteView bytes = code->elf().sections()[function->section].bytes;
  const std::uint64_t index = (address - function->address) / kInstructionSize;
  for (std::uint64_t back = 1; back <= std::min(index, kMostPassed); ++back) {
    const std::uint64_t offset = (index - back) * kInstructionSize;
    const auto [low, high] = Load<std::array<std::uint64_t, 2>>(bytes, offset);
    if ((low & 0x1ff) >= kFirstOfBranchesAndMemory) break;
    if ((low & 0x1ff) != kBarrier || (high & kOnlyArrives) != 0) continue;
    return back == 1 || (high & kDefers) != 0 ? function->address + offset : 0;
  }
  return 0;
}

const DumpedHalts::Code* DumpedHalts::Load(std::uint32_t module) {
  const auto [entry, added] = code_.try_emplace(module);
  Code& code = entry->second;
  if (added) {
    code.module = module;
    code.image = dump_.Read(dump_.modules()[module].placed);
    try {
      code.map = std::make_unique<CodeMap>(code.image);
    } catch (const Error&) {  // The threads are still worth having.
      code.image = {};
    }
  }
  return code.map ? &code : nullptr;
}

DumpedHalts::Kernel DumpedHalts::KernelOf(const Grid& grid) {
  const auto find_in = [&](std::uint32_t module, std::uint64_t address) {
    const Code* code = Load(module);
    const CodeMap::Function* function = code != nullptr ? code->map->Holding(address) : nullptr;
    return Kernel{function != nullptr ? code : nullptr, function};
  };
  if (grid.module) return find_in(*grid.module, grid.entry);
  // Of a grid that has gone, only the instruction that failed is known.
  for (std::uint32_t module = 0; grid.entry == 0 && module < dump_.modules().size(); ++module) {
    if (const Kernel kernel = find_in(module, grid.fault.instruction); kernel.code) return kernel;
  }
  return {};
}

void DumpedHalts::WriteWarps(const Grid& grid, TapeWriter& writer, schema::Halt::Builder halt) {
  const Kernel kernel = KernelOf(grid);
  const CodeMap* code = kernel.code != nullptr ? kernel.code->map.get() : nullptr;
  FrameWriter frames(code);
  std::vector<WarpSummary> summaries(grid.warps.size());
  std::atomic<std::uint64_t> frame_text = 0;
  ParallelFor(summaries.size(), 8, [&](std::size_t i) {
    summaries[i] = StoreWarp(dump_, grid, grid.warps[i], frames, writer);
    for (const auto& [frame, address] : frames.Resolve(summaries[i].stack)) {
      frame_text += 64 + frame->function.size() + frame->file.size() + frame->code_function.size();
    }
    // They have to fit one record.
    limit::kStackNames.Check(frame_text);
  });
  FindBarriers(grid, code, summaries);

  std::vector<std::size_t> order(summaries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    const auto [x, y, z] = grid.blocks[grid.warps[i].block].index;
    const CoreDump::Index3& thread = summaries[i].first_thread;
    return std::tuple(z, y, x, thread[2], thread[1], thread[0]);
  });
  auto list = halt.initWarps(static_cast<unsigned>(order.size()));
  for (unsigned i = 0; i < list.size(); ++i) {
    const CoreDump::Warp& warp = grid.warps[order[i]];
    WarpSummary& summary = summaries[order[i]];
    schema::Warp::Builder out = list[i];
    SetDim3(out.initBlock(), grid.blocks[warp.block].index);
    SetDim3(out.initFirstThread(), summary.first_thread);
    out.setValidLanes(warp.valid_lanes);
    out.setActiveLanes(warp.active_lanes);
    out.setWaitsAtBarrier(warp.at_barrier.value_or(summary.barrier != 0));
    if (summary.barrier != 0) summary.stack.front() = {summary.barrier, summary.barrier};
    BlameFault(code, warp.fault.instruction, summary.stack);
    WriteFrames(frames, summary.stack, out);
    out.initThreads().setSize(summary.size);
    out.getThreads().setChunks(AsData(summary.chunks));
  }
  WriteSharedMemory(dump_, grid, writer, halt);
}

schema::Stop::Kind DumpedHalts::WriteHalt(const Grid& grid, TapeWriter& writer,
                                          schema::Halt::Builder halt,
                                          std::span<const std::string> sass) {
  using Kind = schema::Stop::Kind;
  WriteWarps(grid, writer, halt);
  halt.setOrigin(schema::Halt::Origin::CORE_DUMP);
  const Kernel kernel = KernelOf(grid);
  const CodeMap* code = kernel.code != nullptr ? kernel.code->map.get() : nullptr;
  FrameWriter frames(code);
  const auto chosen = std::ranges::min_element(grid.warps, {}, [](const CoreDump::Warp& warp) {
    return std::pair(warp.fault.exception == 0, !warp.at_breakpoint);
  });
  if (grid.fault.exception != 0 && (grid.warps.empty() || chosen->fault.exception == 0)) {
    halt.setLocation((ExceptionName(grid.fault.exception) + ", in a warp that has exited").c_str());
    if (grid.fault.instruction == 0) return Kind::FAULT;
    // It goes first, as a warp with no lanes.
    const auto others = halt.disownWarps();
    auto warps = halt.initWarps(others.getReader().size() + 1);
    WriteFrames(frames, {{grid.fault.instruction, grid.fault.instruction}}, warps[0]);
    for (unsigned i = 1; i < warps.size(); ++i) warps.setWithCaveats(i, others.getReader()[i - 1]);
    return Kind::FAULT;
  }

  const CoreDump::Threads threads = dump_.ReadThreads(*chosen);
  const Lane* guilty =
      code != nullptr ? FindGuilty(dump_, *code, *chosen, threads, sass, halt) : nullptr;
  const Lane& lane = guilty != nullptr ? *guilty : Spokesman(*chosen, threads);
  Stack stack = StackOf(*chosen, lane);
  BlameFault(code, chosen->fault.instruction, stack);
  schema::Thread::Builder thread = halt.initThreads(1)[0];
  SetDim3(thread.initBlock(), grid.blocks[chosen->block].index);
  BlobBatch blobs(writer);
  WriteThread(threads, lane, frames.Resolve(stack), blobs, thread);
  blobs.Store();

  if (grid.fault.exception != 0) {
    halt.setLocation(ExceptionName(grid.fault.exception).c_str());
    return Kind::FAULT;
  }
  if (dump_.grids().front().fault.exception != 0) {
    halt.setLocation("another kernel failed while this one ran");
    return Kind::FAULT;
  }
  halt.setLocation(chosen->at_breakpoint ? "a breakpoint" : "a dump that was asked for");
  return chosen->at_breakpoint ? Kind::BREAKPOINT : Kind::HANG;
}

}  // namespace warptape
