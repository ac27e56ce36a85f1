#include "recorder/collector/halt_writer.h"

#include <algorithm>
#include <cctype>

#include "formats/dim3.h"
#include "formats/dumped_halts.h"

namespace warptape::collector {
namespace {

using debugger::Stack;

unsigned Count(const auto& items) { return static_cast<unsigned>(items.size()); }

// A warp that waits at a barrier is a few instructions past it, and often on the next line.
bool MoveToBarrier(Stack& stack, const CodeMap* map) {
  const CodeMap::Function* function =
      map != nullptr && !stack.empty() ? map->Find(stack.front().code_function) : nullptr;
  if (function == nullptr) return false;
  const std::uint64_t now = function->address + stack.front().code_offset;
  const std::uint64_t barrier = BarrierBefore(map, now);
  if (barrier == 0) return false;
  for (const std::uint64_t address = stack.front().address; debugger::Frame& frame : stack) {
    if (frame.address != address) break;
    frame.address -= now - barrier;
    frame.code_offset -= static_cast<std::uint32_t>(now - barrier);
  }
  for (const SourceFrame& source : map->FramesAt(barrier)) {
    if (source.file == NormalPath(stack.front().file)) stack.front().line = source.line;
    if (source.line == stack.front().line) break;
  }
  return true;
}

// Optimised code has its inlined calls only in the line table, of which gdb shows one level.
Stack WithInlinedCalls(const Stack& stack, const CodeMap* map) {
  Stack out;
  for (auto first = stack.begin(); first != stack.end();) {
    const auto real =
        std::find_if(first, stack.end() - 1, [](auto& frame) { return !frame.inlined; });
    const std::span group(first, real + 1);
    first = real + 1;
    const CodeMap::Function* function = map != nullptr ? map->Find(real->code_function) : nullptr;
    std::vector<SourceFrame> found;
    if (function != nullptr &&
        std::ranges::all_of(group, [](auto& frame) { return frame.variables.empty(); })) {
      found = map->FramesAt(function->address + real->code_offset);
    }
    if (found.empty() || found.front().line == 0) {
      out.insert(out.end(), group.begin(), group.end());
      continue;
    }
    for (const SourceFrame& source : found) {
      debugger::Frame& frame = out.emplace_back(*real);
      frame.function = source.function;
      frame.file = source.file;
      frame.line = source.line;
      frame.inlined = source.inlined;
    }
  }
  return out;
}

void Doubt(debugger::Variable& variable) {
  if (variable.trust == schema::Variable::Trust::EXACT)
    variable.trust = schema::Variable::Trust::EXTRAPOLATED;
  std::ranges::for_each(variable.members, Doubt);
}

bool Mentions(std::string_view expression, std::string_view name) {
  const auto is_word = [&](std::size_t at) {
    return at < expression.size() &&
           (std::isalnum(static_cast<unsigned char>(expression[at])) != 0 || expression[at] == '_');
  };
  for (std::size_t at = 0; (at = expression.find(name, at)) != std::string_view::npos; ++at) {
    if (!is_word(at - 1) && !is_word(at + name.size())) return true;
  }
  return false;
}

void SetVariables(const std::vector<debugger::Variable>& variables,
                  capnp::List<schema::Variable>::Builder out) {
  for (unsigned i = 0; const debugger::Variable& variable : variables) {
    schema::Variable::Builder to = out[i++];
    to.setName(variable.name.c_str());
    to.setType(variable.type.c_str());
    to.setValue(variable.value.c_str());
    to.setIsArgument(variable.is_argument);
    to.setTrust(variable.trust);
    if (variable.members.empty()) continue;
    SetVariables(variable.members, to.initMembers(Count(variable.members)));
  }
}

// For a thread, a warp or a host stack.
void SetFrames(const Stack& stack, auto owner) {
  auto out = owner.initFrames(Count(stack));
  for (unsigned i = 0; const debugger::Frame& frame : stack) {
    schema::Frame::Builder to = out[i++];
    to.setFunction(frame.function.c_str());
    to.setFile(frame.file.c_str());
    to.setLine(frame.line);
    to.setAddress(frame.address);
    to.setInlined(frame.inlined);
    to.setCodeOffset(frame.code_offset);
    if (!frame.code_function.empty()) to.setCodeFunction(frame.code_function.c_str());
    if (frame.variables.empty()) continue;
    SetVariables(frame.variables, to.initVariables(Count(frame.variables)));
  }
}

void SetBank(const std::vector<std::uint32_t>& values, auto out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, static_cast<decltype(out[0])>(values[i]));
}

}  // namespace

void HaltWriter::Describe(debugger::Sighting sighting, schema::Kernel::Reader kernel,
                          schema::Stop::Builder stop) {
  for (const std::string& gap : sighting.gaps) AddProblem(gap);
  stop.setKind(sighting.kind);
  schema::Halt::Builder halt = stop.initHalt();
  halt.setOrigin(sighting.origin);
  halt.setLocation(sighting.location.c_str());
  if (!sighting.message.empty()) halt.setMessage(sighting.message.c_str());
  halt.setHit(sighting.hit);
  halt.setStep(sighting.step);
  halt.setFaultAddress(sighting.fault_address);
  halt.setAccess(sighting.access);
  halt.setAccessSize(sighting.access_size);
  const CodeMap* map = code_.Map(kernel.getModule());
  if (map != nullptr) MarkDoubts(sighting, *map);
  SetVariables(sighting.outputs, halt.initOutputs(Count(sighting.outputs)));

  // After a breakpoint or a fault, a warp behind a barrier may as well have gone through it.
  const bool interrupted = sighting.origin == schema::Halt::Origin::ATTACHED;
  std::vector<bool> waits;
  for (Stack& stack : sighting.warp_stacks) {
    waits.push_back(interrupted && MoveToBarrier(stack, map));
    stack = WithInlinedCalls(stack, map);
  }
  if (!sighting.threads.empty()) halt.initThreads(Count(sighting.threads));
  for (unsigned i = 0; debugger::Thread& thread : sighting.threads) {
    if (interrupted) MoveToBarrier(thread.frames, map);
    thread.frames = WithInlinedCalls(thread.frames, map);
    AddThread(thread, halt.getThreads()[i++]);
  }
  auto warps = halt.initWarps(Count(sighting.warps));
  for (unsigned i = 0; const debugger::Warp& warp : sighting.warps) {
    schema::Warp::Builder out = warps[i++];
    SetDim3(out.initBlock(), warp.block);
    SetDim3(out.initFirstThread(), warp.first_thread);
    out.setValidLanes(warp.valid_lanes);
    out.setActiveLanes(warp.active_lanes);
    out.setWaitsAtBarrier(waits.at(warp.stack));
    SetFrames(sighting.warp_stacks.at(warp.stack), out);
  }
  auto shared = halt.initSharedMemory(Count(sighting.shared_memory));
  for (unsigned i = 0; const debugger::SharedMemory& memory : sighting.shared_memory) {
    SetDim3(shared[i].initBlock(), memory.block);
    shared[i].setAddress(memory.address);
    writer_.StoreBlob(memory.contents, shared[i++].initContents(), Content::kMemory);
  }
  if (!sighting.host_stacks.empty()) halt.initHostStacks(Count(sighting.host_stacks));
  for (unsigned i = 0; i < sighting.host_stacks.size(); ++i) {
    const bool stopped = i == 0 && sighting.threads.empty();
    halt.getHostStacks().set(i, DefineHostStack(sighting.host_stacks[i], stopped));
  }
  if (sighting.core) AddEveryThread(sighting.core->path() / debugger::kCoreFile, halt);
  code_.AddHalt(kernel.getModule(), AsText(kernel.getMangledName()), halt);
}

void HaltWriter::AddMemory(const Snapshot& memory, const DeviceState& before,
                           schema::Stop::Builder stop) {
  if (memory.WriteTo(stop, before)) return;
  AddGap(fmt::format("some buffers were not read at a halt: {}", memory.why_not_all));
}

void HaltWriter::MarkDoubts(debugger::Sighting& sighting, const CodeMap& map) {
  for (debugger::Thread& thread : sighting.threads) {
    for (debugger::Frame& frame : thread.frames) {
      const CodeMap::Function* function = map.Find(frame.code_function);
      if (function == nullptr || frame.variables.empty()) continue;
      VariablePlaces& places = places_.try_emplace(&map, map).first->second;
      for (const std::string& name : places.InDoubtAt(function->address + frame.code_offset)) {
        for (debugger::Variable& variable : frame.variables) {
          if (variable.name == name) Doubt(variable);
        }
        if (&frame != sighting.threads[0].frames.data()) continue;
        for (debugger::Variable& output : sighting.outputs) {
          if (Mentions(output.name, name)) Doubt(output);
        }
      }
    }
  }
}

void HaltWriter::AddThread(const debugger::Thread& thread, schema::Thread::Builder out) {
  SetDim3(out.initBlock(), thread.block);
  SetDim3(out.initThread(), thread.thread);
  SetFrames(thread.frames, out);
  SetBank(thread.registers, out.initRegisters(Count(thread.registers)));
  SetBank(thread.predicates, out.initPredicates(Count(thread.predicates)));
  SetBank(thread.uniform_registers, out.initUniformRegisters(Count(thread.uniform_registers)));
  SetBank(thread.uniform_predicates, out.initUniformPredicates(Count(thread.uniform_predicates)));
  if (thread.local_memory.empty()) return;
  out.setLocalAddress(thread.local_address);
  writer_.StoreBlob(thread.local_memory, out.initLocalMemory(), Content::kMemory);
}

void HaltWriter::AddEveryThread(const std::filesystem::path& core, schema::Halt::Builder halt) {
  try {
    const CoreDump dump(core);
    const auto fullest = std::ranges::max_element(
        dump.grids(), {}, [](const CoreDump::Grid& grid) { return grid.warps.size(); });
    if (fullest == dump.grids().end()) throw dump.Damage("it holds no kernel");
    DumpedHalts(dump).WriteWarps(*fullest, writer_, halt);
  } catch (const Error& error) {
    if (writer_.failed()) throw;
    AddProblem(fmt::format("a halt has only one warp's threads: {}", error.what()));
  }
}

std::uint32_t HaltWriter::DefineHostStack(const Stack& stack, bool with_source) {
  Draft<schema::Definition> definition;
  schema::HostStack::Builder out = definition->initHostStack();
  out.setId(next_host_stack_);
  SetFrames(stack, out);
  if (with_source) code_.AddHostFrames(out.getFrames());
  writer_.Define(*definition);
  return next_host_stack_++;
}

void HaltWriter::AddGap(const std::string& reason, schema::Gap::Subject subject) {
  if (gaps_.insert(reason).second && !writer_.failed()) writer_.AddGap(subject, reason);
}

void HaltWriter::AddProblem(const std::string& reason, schema::Gap::Subject subject) {
  if (!gaps_.contains(reason)) problems_.push_back(reason);
  AddGap(reason, subject);
}

}  // namespace warptape::collector
