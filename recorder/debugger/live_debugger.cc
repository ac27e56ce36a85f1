#include "recorder/debugger/live_debugger.h"

#include <algorithm>

#include "recorder/debugger/halt_reader.h"
#include "recorder/snapshot/sweep_arguments.h"

namespace warptape::debugger {
namespace {

// An explicit location is never read as an expression, so the user's text stays text.
std::string ExplicitLocation(const std::string& location) {
  const std::size_t colon = location.find_last_not_of("0123456789");
  if (colon == std::string::npos || colon + 1 == location.size() || location[colon] != ':') {
    return "--function " + MiQuote(location);
  }
  return fmt::format("--source {} --line {}", MiQuote(location.substr(0, colon)),
                     location.substr(colon + 1));
}

bool IsDone(const Breakpoint& breakpoint) { return breakpoint.hits == kLaunchesPerBreakpoint; }

}  // namespace

std::string Breakpoint::WhyUnhit() const {
  std::string_view why =
      "no kernel that ran has code there. Check the name, and build with -G or "
      "-lineinfo";
  if (found) why = "no GPU thread reached it";
  if (hit_on_host) why = "only host code reached it";
  return fmt::format("the breakpoint at {} was never hit: {}", location, why);
}

LiveDebugger::LiveDebugger(std::unique_ptr<Transport> transport,
                           const std::vector<std::string>& locations)
    : gdb_(std::move(transport)) {
  for (const std::string& location : locations) breakpoints_.push_back({.location = location});
  gdb_.on_notification = [this](const MiValue& notification) { Note(notification["bkpt"]); };
}

void LiveDebugger::Attach(pid_t process) {
  // Not every version has every one of these. A cached or extrapolated value may be wrong, and
  // gdb does not always say that it gave one.
  for (const char* setting :
       {"confirm off", "auto-load off", "debuginfod enabled off", "print thread-events off",
        "print repeats unlimited", "max-value-size unlimited", "cuda api_failures ignore",
        "cuda value_extrapolation off", "cuda ptx_cache off"}) {
    gdb_.Try(fmt::format("-gdb-set {}", setting));
  }
  // -target-attach answers before it has finished, and cuda-gdb 13.0 then crashes. Under `with`,
  // the command lasts until the process has stopped.
  gdb_.Run(fmt::format("-interpreter-exec console \"with confirm off -- attach {}\"", process));
  gdb_.WaitForStop(/*patient=*/false);
  gdb_.Run("-interpreter-exec console \"handle SIGINT pass\"");
  boundary_ =
      gdb_.Run(fmt::format("-break-insert -f -d --function {}", kBoundaryKernel))["bkpt"]["number"]
          .text;
  for (Breakpoint& breakpoint : breakpoints_) {
    const MiValue result = gdb_.Run("-break-insert -f " + ExplicitLocation(breakpoint.location));
    breakpoint.number = result["bkpt"]["number"].text;
    Note(result["bkpt"]);
  }
}

void LiveDebugger::Run(Recording& recording) {
  while (breakpoints_.empty() || !std::ranges::all_of(breakpoints_, IsDone)) {
    gdb_.Run("-exec-continue");
    const MiValue stop = gdb_.WaitForStop(/*patient=*/true);
    if (stop["reason"].text.starts_with("exited")) return;
    if (stop["reason"].text == "breakpoint-hit") OnBreakpoint(stop, recording);
    if (stop["signal-name"].text.starts_with("CUDA_EXCEPTION")) {
      fault_ = stop["signal-meaning"].text;
      TakeHalt(schema::Stop::Kind::FAULT, fault_, stop, recording);
      // cuda-gdb does this itself at any attempt to go on, detaching included.
      gdb_.Run("-interpreter-exec console kill");
      return;
    }
  }
  // Under the debugger each launch costs some 60 µs more.
  gdb_.Run("-break-delete");
  gdb_.Run("-target-detach");
}

void LiveDebugger::Note(const MiValue& breakpoint) {
  const auto ours = std::ranges::find(breakpoints_, breakpoint["number"].text, &Breakpoint::number);
  if (ours == breakpoints_.end() || breakpoint["addr"].text.empty()) return;
  ours->found |= breakpoint["addr"].text != "<PENDING>";
}

void LiveDebugger::OnBreakpoint(const MiValue& stop, Recording& recording) {
  const std::string& number = stop["bkptno"].text;
  if (number == boundary_) {
    for (Breakpoint& breakpoint : breakpoints_) {
      if (!breakpoint.armed && !IsDone(breakpoint))
        Enable(breakpoint.number, breakpoint.armed = true);
    }
    return Enable(boundary_, false);
  }
  const auto hit = std::ranges::find(breakpoints_, number, &Breakpoint::number);
  if (hit == breakpoints_.end()) return;
  // A kernel's line also binds to its host stub.
  if (stop["CudaFocus"].parts.empty()) {
    hit->hit_on_host = true;
    return;
  }
  if (TakeHalt(schema::Stop::Kind::BREAKPOINT, hit->location, stop, recording)) ++hit->hits;
  Enable(number, hit->armed = false);
  if (!IsDone(*hit)) Enable(boundary_, true);
}

bool LiveDebugger::TakeHalt(schema::Stop::Kind kind, const std::string& location,
                            const MiValue& stop, Recording& recording) {
  const std::optional<RunningKernel> kernel = recording.Running();
  if (!kernel) return false;
  Draft<schema::Halt> halt;
  halt->setLocation(location.c_str());
  std::optional<Bytes> shared_memory;
  // A fault can be noticed after its warp has gone.
  if (!stop["CudaFocus"].parts.empty()) {
    schema::Thread::Builder thread = halt->initThreads(1)[0];
    ReadThread(gdb_, stop, kernel->registers, thread);
    if (kernel->shared_size > 0) {
      schema::SharedMemory::Builder shared = halt->initSharedMemory(1)[0];
      shared.setBlock(thread.getBlock());
      shared.setAddress(kernel->shared_address);
      shared_memory = ReadSharedMemory(gdb_, kernel->shared_address, kernel->shared_size);
    }
  }
  recording.AddHalt(kind, *halt, shared_memory);
  return true;
}

void LiveDebugger::Enable(const std::string& number, bool enabled) {
  gdb_.Run(fmt::format("-break-{} {}", enabled ? "enable" : "disable", number));
}

}  // namespace warptape::debugger
