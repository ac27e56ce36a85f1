#include "recorder/debugger/halt_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "recorder/debugger/thread_reader.h"

namespace warptape::debugger {
namespace {

constexpr unsigned kWarpSize = 32;
// Reading a warp's callers takes about a millisecond.
constexpr std::size_t kMostWarpsUnwound = 256;
constexpr std::size_t kMostWarpsUnwoundAtTheEnd = 4096;
constexpr std::size_t kMostSampleThreads = 16;

// One kernel of a halted GPU.
class KernelReader {
 public:
  KernelReader(Gdb& gdb, std::string kernel, Sighting& out)
      : gdb_(gdb), threads_(gdb), kernel_(std::move(kernel)), out_(out) {
    const MiValue kernels = gdb.Try("-cuda-info-kernels");
    for (const MiValue& row : Rows(kernels)) {
      if (row["kernel"].text == kernel_) shape_ = IndexIn(row["blockDim"]);
    }
    // They are divided by, and gdb's word for them may be anything.
    for (std::uint32_t& extent : shape_) extent = std::max(extent, 1U);
  }

  [[nodiscard]] ThreadReader& threads() { return threads_; }
  bool Focus(const Index& block, const Index& thread) {
    return threads_.Focus(kernel_, block, thread);
  }

  void ReadWarps(std::size_t budget = kMostWarpsUnwound) {
    const MiValue table = gdb_.Try(fmt::format("-cuda-info-warps \"kernel {}\"", kernel_));
    std::map<std::pair<Index, std::uint64_t>, const MiValue*> rows;
    for (const MiValue& row : Rows(table)) {
      rows[{IndexIn(row["blockIdx"]), Linear(IndexIn(row["threadIdx"])) / kWarpSize}] = &row;
    }
    if (rows.empty()) out_.gaps.emplace_back("a halt lacks its warps: cuda-gdb listed none");
    std::map<std::uint64_t, std::vector<std::size_t>> by_address;
    for (const auto& [place, row] : rows) {
      const auto active = static_cast<std::uint32_t>((*row)["active_lanes_mask"].number());
      by_address[(*row)["active_physical_pc"].number()].push_back(out_.warps.size());
      out_.warps.push_back({.block = place.first,
                            .first_thread = AtLinear(place.second * kWarpSize),
                            .valid_lanes = active | static_cast<std::uint32_t>(
                                                        (*row)["divergent_lanes_mask"].number()),
                            .active_lanes = active});
    }
    for (const auto& [address, warps] : by_address) ReadStacks(warps, budget);
  }

  // `at` is for the active lanes of the first thread's warp.
  void ReadThreads(const Index& block, const Index& first, Breakpoint::Threads choice,
                   std::uint64_t at = 0) {
    AddThread(block, first, at);
    AddSharedMemory();
    for (const Warp& warp : out_.warps) {
      const bool own = Linear(warp.first_thread) / kWarpSize == Linear(first) / kWarpSize;
      if (warp.block != block || choice == Breakpoint::Threads::kOne) continue;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const Index thread = Lane(warp, lane);
        if ((warp.valid_lanes >> lane & 1) == 0 || thread == first) continue;
        if (!own && choice != Breakpoint::Threads::kBlock) break;
        AddThread(block, thread, own && (warp.active_lanes >> lane & 1) != 0 ? at : 0);
      }
    }
    if (choice == Breakpoint::Threads::kAll) DumpCore();
  }

  // One thread of each place, the rarest first, and one lane that has gone another way.
  void ReadSampleThreads() {
    std::map<std::string, std::vector<const Warp*>> places;
    for (const Warp& warp : out_.warps) {
      std::string place;
      for (const Frame& frame : out_.warp_stacks[warp.stack]) {
        place += fmt::format("{}:{} ", frame.file, frame.line != 0 ? frame.line : frame.address);
      }
      places[place].push_back(&warp);
    }
    std::multimap<std::size_t, const Warp*> samples;
    for (const auto& [place, warps] : places) samples.emplace(warps.size(), warps.front());
    for (const auto& [count, warp] : samples) {
      if (out_.threads.size() >= kMostSampleThreads) break;
      AddThread(warp->block, Lane(*warp, std::countr_zero(warp->active_lanes)), 0);
      if (out_.threads.size() == 1) AddSharedMemory();
      if (const std::uint32_t others = warp->valid_lanes & ~warp->active_lanes; others != 0) {
        AddThread(warp->block, Lane(*warp, std::countr_zero(others)), 0);
      }
    }
  }

 private:
  [[nodiscard]] std::uint64_t Linear(const Index& at) const {
    return at[0] + (shape_[0] * (at[1] + (std::uint64_t{shape_[1]} * at[2])));
  }
  [[nodiscard]] Index AtLinear(std::uint64_t place) const {
    const auto narrow = static_cast<std::uint32_t>(place);
    return {narrow % shape_[0], narrow / shape_[0] % shape_[1], narrow / shape_[0] / shape_[1]};
  }
  [[nodiscard]] Index Lane(const Warp& warp, unsigned lane) const {
    return AtLinear(Linear(warp.first_thread) + lane);
  }

  // For warps at one address. Their frames can differ only where a function was really called.
  void ReadStacks(const std::vector<std::size_t>& warps, std::size_t& budget) {
    bool each = false;
    for (const std::size_t index : warps) {
      Warp& warp = out_.warps[index];
      if (index == warps.front() || each) {
        const bool there = Focus(warp.block, Lane(warp, std::countr_zero(warp.active_lanes)));
        Stack& stack = out_.warp_stacks.emplace_back(there ? threads_.ReadStack() : Stack());
        const auto own = std::ranges::find(stack, false, &Frame::inlined);
        if (index == warps.front() && warps.size() > 1 && stack.end() - own > 1) {
          each = warps.size() <= budget;
          if (each) budget -= warps.size();
          if (!each) stack.erase(own + 1, stack.end());
        }
      }
      warp.stack = out_.warp_stacks.size() - 1;
    }
  }

  void AddThread(const Index& block, const Index& thread, std::uint64_t at) {
    if (Focus(block, thread)) out_.threads.push_back(threads_.ReadThread(at));
  }

  void AddSharedMemory() {
    if (auto shared = threads_.ReadSharedMemory(out_.gaps)) {
      out_.shared_memory.push_back(*std::move(shared));
    }
  }

  // Asking for each thread in turn would take minutes.
  void DumpCore() {
    out_.core = std::make_shared<const TemporaryFolder>();
    gdb_.Console(
        "generate-core-file --no-cpu --cuda-flags "
        "skip_global_memory,skip_constbank_memory --cuda-core-file " +
        MiQuote((out_.core->path() / kCoreFile).string()));
    const std::string& complaint = gdb_.complaints();
    if (complaint.empty() && std::filesystem::exists(out_.core->path() / kCoreFile)) return;
    out_.gaps.push_back("a halt has only one warp's threads: " +
                        complaint.substr(0, complaint.find('\n')));
    out_.core.reset();
  }

  Gdb& gdb_;
  ThreadReader threads_;
  const std::string kernel_;
  Index shape_{1, 1, 1};
  Sighting& out_;
};

void ReadOutputs(Gdb& gdb, VariableReader& variables, const Breakpoint& breakpoint, Sighting& out) {
  const auto note = [&](const Variable& output) {
    if (output.trust != schema::Variable::Trust::UNREADABLE) return;
    out.gaps.push_back(fmt::format("{} has no value for '{}': {}", breakpoint.Subject(),
                                   output.name, output.value));
  };
  for (const std::string& expression : breakpoint.expressions) {
    note(out.outputs.emplace_back(variables.Evaluate(expression)));
  }
  for (const std::string& command : breakpoint.commands) {
    const MiValue result = gdb.Console(command);
    if (result.name == "running") {
      throw Error(ErrorKind::kUsage, "{} let the program go on, with '{}'", breakpoint.Subject(),
                  command);
    }
    Variable& output = out.outputs.emplace_back(Variable{.name = command, .value = gdb.printed()});
    if (output.value.ends_with('\n')) output.value.pop_back();
    if (result.name != "error") continue;
    output.value = result["msg"].text;
    output.trust = schema::Variable::Trust::UNREADABLE;
    note(output);
  }
}

}  // namespace

bool IsFault(const MiValue& stop) {
  const std::string& signal = stop["signal-name"].text;
  return signal.starts_with("CUDA_EXCEPTION") ||
         (signal == "SIGTRAP" && !stop["CudaFocus"].parts.empty());
}

Sighting SeeBreakpoint(Gdb& gdb, const MiValue& stop, const Breakpoint& breakpoint,
                       bool with_host) {
  Sighting out{.location = breakpoint.location};
  const MiValue& focus = stop["CudaFocus"];
  if (focus.parts.empty()) {
    ThreadReader host(gdb);
    out.host_stacks = host.ReadHostStacks(stop["thread-id"].text);
    ReadOutputs(gdb, host.variables(), breakpoint, out);
    return out;
  }
  const Index block = IndexIn(focus["blockIdx"]);
  const Index thread = IndexIn(focus["threadIdx"]);
  KernelReader kernel(gdb, focus["kernel"].text, out);
  kernel.ReadWarps();
  kernel.ReadThreads(block, thread, breakpoint.threads);
  if (with_host) out.host_stacks = kernel.threads().ReadHostStacks();
  kernel.Focus(block, thread);
  ReadOutputs(gdb, kernel.threads().variables(), breakpoint, out);
  if (!breakpoint.commands.empty()) kernel.Focus(block, thread);
  return out;
}

Sighting SeeFault(Gdb& gdb, const MiValue& stop, bool with_host) {
  Sighting out{.kind = schema::Stop::Kind::FAULT, .location = stop["signal-meaning"].text};
  const MiValue& focus = stop["CudaFocus"];
  // A fault can be noticed after its warp has gone.
  if (focus.parts.empty()) {
    if (stop["line"].number() != 0) {
      out.message = fmt::format("at {}:{}", stop["filename"].text, stop["line"].text);
    }
    return out;
  }
  // An assertion or a trap has no such address. It is the instruction that has just run.
  out.lane_is_a_guess = stop["pc"].number() != 0;
  const std::uint64_t at =
      out.lane_is_a_guess ? stop["pc"].number() : stop["frame"]["addr"].number() - kInstructionSize;
  KernelReader kernel(gdb, focus["kernel"].text, out);
  kernel.ReadWarps();
  kernel.ReadThreads(IndexIn(focus["blockIdx"]), IndexIn(focus["threadIdx"]),
                     Breakpoint::Threads::kWarp, at);
  if (with_host) out.host_stacks = kernel.threads().ReadHostStacks();
  return out;
}

std::string SymbolOfKernel(Gdb& gdb, const std::string& kernel) {
  if (gdb.Try("-cuda-focus-switch kernel " + kernel).name != "done") return "";
  const Stack stack = ThreadReader(gdb).ReadStack();
  return stack.empty() ? "" : stack.back().code_function;
}

Sighting SeeWhereItIs(Gdb& gdb, ResidentKernel& kernel) {
  Sighting out{.origin = schema::Halt::Origin::ATTACHED};
  const std::string wanted = std::exchange(kernel, {}).symbol;
  std::string chosen;
  std::vector<std::string> others;
  const MiValue kernels = gdb.Try("-cuda-info-kernels");
  for (const MiValue& row : Rows(kernels)) {
    std::string symbol = SymbolOfKernel(gdb, row["kernel"].text);
    if (symbol.empty() || symbol.starts_with("warptape_")) continue;
    if (chosen.empty() || (symbol == wanted && kernel.symbol != wanted)) {
      chosen = row["kernel"].text;
      std::swap(symbol, kernel.symbol);
      kernel.grid = IndexIn(row["gridDim"]);
      kernel.block = IndexIn(row["blockDim"]);
    }
    if (!symbol.empty()) others.push_back(symbol);
  }
  if (!others.empty()) {
    out.outputs.push_back(
        {.name = "other kernels on the GPU", .value = fmt::format("{}", fmt::join(others, ", "))});
  }
  if (!chosen.empty()) {
    KernelReader reader(gdb, chosen, out);
    gdb.Try("-cuda-focus-switch kernel " + chosen);
    reader.ReadWarps(kMostWarpsUnwoundAtTheEnd);
    reader.ReadSampleThreads();
  }
  out.host_stacks = ThreadReader(gdb).ReadHostStacks();
  return out;
}

}  // namespace warptape::debugger
