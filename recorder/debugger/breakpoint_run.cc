#include "recorder/debugger/breakpoint_run.h"

#include <algorithm>
#include <utility>

#include "recorder/debugger/halt_reader.h"
#include "recorder/debugger/reminder.h"
#include "recorder/debugger/thread_reader.h"
#include "recorder/snapshot/sweep_arguments.h"

namespace warptape::debugger {
namespace {

// gdb puts the functions of a module that are not loaded yet at 0.
constexpr std::uint64_t kLowestLoaded = std::uint64_t{1} << 22;

std::string ConditionOption(const Breakpoint& breakpoint) {
  return breakpoint.condition.empty() ? "" : fmt::format("-c {} ", MiQuote(breakpoint.condition));
}

std::string LastLine(std::string text) {
  text.erase(text.find_last_not_of(".\n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

std::string ExplicitLocation(const Site& site) {
  if (site.line == 0) return "--function " + MiQuote(site.name);
  return fmt::format("--source {} --line {}", MiQuote(site.name), site.line);
}

BreakpointRun::BreakpointRun(Gdb& gdb, pid_t program, std::span<const Breakpoint> breakpoints,
                             std::span<Progress> progress, Recording& recording)
    : gdb_(gdb),
      program_(program),
      breakpoints_(breakpoints),
      progress_(progress),
      recording_(recording),
      states_(breakpoints.size()) {
  if (program == 0) {
    SetAll();
    for (State& state : states_) state.done = state.numbers.empty();
    return;
  }
  boundary_ =
      gdb_.Run(fmt::format("-break-insert -f --function {}", kBoundaryKernel))["bkpt"]["number"]
          .text;
  for (std::size_t i = 0; i < breakpoints.size(); ++i) {
    if (!breakpoints[i].on_host) continue;
    const Site site{.name = breakpoints[i].name, .line = breakpoints[i].number};
    Insert(i, "-f " + ConditionOption(breakpoints[i]) + ExplicitLocation(site));
    states_[i].done = states_[i].numbers.empty();
  }
}

BreakpointRun::End BreakpointRun::Run() {
  std::optional<MiValue> next;
  // A replay is run to its end. To detach, gdb calls into the process and lets its kernel go on,
  // and a kernel that fails or ends just then has no sure way to be reported.
  while (next || program_ == 0 || states_.empty() || !std::ranges::all_of(states_, &State::done)) {
    const bool stepped = next.has_value();
    const MiValue stop = stepped ? *std::exchange(next, std::nullopt) : Continue();
    if (stop["reason"].text.starts_with("exited")) return End::kExited;
    if (IsFault(stop)) {
      recording_.Add(SeeFault(gdb_, stop, /*with_host=*/program_ != 0), gdb_);
      return End::kFault;
    }
    if (recording_.WantsHang()) return End::kHang;
    // That is how a step over a breakpoint ends where the GPU was too busy to take it.
    if (!stepped && stop["reason"].text.empty() && stop["CudaFocus"].parts.empty()) {
      throw Error(ErrorKind::kSystem,
                  "cuda-gdb let the GPU run without its breakpoints, as it may where other "
                  "processes keep the GPU busy");
    }
    if (stop["reason"].text == "breakpoint-hit") next = OnBreakpoint(stop);
  }
  // Under the debugger each launch costs some 60 µs more.
  gdb_.Run("-break-delete");
  gdb_.Run("-target-detach");
  recording_.SetHalted(false);
  return End::kDetached;
}

void BreakpointRun::SetAll() {
  for (std::size_t i = 0; i < breakpoints_.size(); ++i) {
    if (breakpoints_[i].on_host) continue;
    Delete(i);
    states_[i].done |= progress_[i].launches >= breakpoints_[i].launch_count;
    if (states_[i].done) continue;
    for (const Site& site : recording_.SitesOf(i)) Set(i, site);
    if (states_[i].numbers.empty()) continue;
    progress_[i].was_set = true;
    progress_[i].refusal.clear();
  }
}

void BreakpointRun::Set(std::size_t index, const Site& site) {
  State& state = states_[index];
  const std::size_t earlier = state.numbers.size();
  const std::vector<std::uint64_t> found = Insert(index, ExplicitLocation(site));
  const std::string condition = ConditionOption(breakpoints_[index]);
  if (!site.offset && condition.empty()) {
    state.addresses.insert(found.begin(), found.end());
    return;
  }
  // That was only to find the addresses. A condition must be read in the scope of each.
  if (state.numbers.size() > earlier) gdb_.Try("-break-delete " + state.numbers.back());
  state.numbers.resize(earlier);
  for (std::uint64_t address : found) {
    const CodePlace place = CodeAt(gdb_, address);
    if (place.function.empty() || (site.offset && place.function != site.name)) continue;
    if (site.offset) address = address - place.offset + *site.offset;
    if (state.addresses.contains(address)) continue;
    if (!Insert(index, fmt::format("{}*{:#x}", condition, address)).empty()) {
      state.addresses.insert(address);
    }
  }
}

std::vector<std::uint64_t> BreakpointRun::Insert(std::size_t index, const std::string& arguments) {
  const MiValue result = gdb_.Try("-break-insert " + arguments);
  const MiValue& inserted = result["bkpt"];
  // cuda-gdb refuses a condition with a complaint, and no error.
  if (inserted.parts.empty()) {
    progress_[index].refusal =
        LastLine(result.name == "error" ? result["msg"].text : gdb_.complaints());
    return {};
  }
  states_[index].numbers.push_back(inserted["number"].text);
  if (breakpoints_[index].on_host) progress_[index].was_set = inserted["pending"].text.empty();
  std::vector<std::uint64_t> addresses{inserted["addr"].number()};
  for (const MiValue& location : inserted["locations"].parts) {
    if (location["enabled"].text == "y") addresses.push_back(location["addr"].number());
  }
  std::erase_if(addresses, [](std::uint64_t address) { return address < kLowestLoaded; });
  return addresses;
}

void BreakpointRun::Delete(std::size_t index) {
  State& state = states_[index];
  for (const std::string& number : std::exchange(state.numbers, {})) {
    gdb_.Try("-break-delete " + number);
  }
  state.addresses.clear();
}

MiValue BreakpointRun::Continue() {
  recording_.SetHalted(false);
  Reminder reminder;
  Wait wait{.endless = program_ != 0,
            .while_running = [&](pid_t process) { reminder.Tick(process); }};
  for (;;) {
    gdb_.Run("-exec-continue");
    MiValue stop = gdb_.WaitForStop(wait);
    if (stop["signal-name"].text != Reminder::kSignal) {
      recording_.SetHalted(true);
      return stop;
    }
    const Reminder::Answer answer = reminder.Take();
    if (answer != Reminder::Answer::kNotOurs) gdb_.Console("queue-signal 0");
    if (answer == Reminder::Answer::kGpuStuck) {
      recording_.MayHaveMissedAHit(
          "cuda-gdb may have missed a hit: it was slow to halt the GPU, as it is where other "
          "debuggers share that");
    }
    // Each look would start a replay's time limit afresh.
    if (program_ == 0) wait.while_running = nullptr;
  }
}

MiValue BreakpointRun::Step(const std::string& command) {
  recording_.SetHalted(false);
  gdb_.Run(command);
  MiValue stop = gdb_.WaitForStop({.endless = program_ != 0});
  recording_.SetHalted(true);
  return stop;
}

std::optional<MiValue> BreakpointRun::OnBreakpoint(const MiValue& stop) {
  const std::string& number = stop["bkptno"].text;
  if (number == boundary_) {
    SetAll();
    // On a busy GPU, gdb's own step over a breakpoint can lose all of them. So this one is taken
    // out for the length of an instruction.
    gdb_.Run("-break-disable " + boundary_);
    gdb_.Run(
        fmt::format("-break-insert -t *{:#x}", stop["frame"]["addr"].number() + kInstructionSize));
    return {};
  }
  if (program_ != 0 && stop["frame"]["func"].text == kBoundaryKernel) {
    gdb_.Run("-break-enable " + boundary_);
    return {};
  }
  const std::string complaints = gdb_.complaints();
  const bool on_host = stop["CudaFocus"].parts.empty();
  std::vector<std::size_t> hit;
  for (std::size_t i = 0; i < breakpoints_.size(); ++i) {
    const Breakpoint& breakpoint = breakpoints_[i];
    if (breakpoint.on_host != on_host) continue;
    const bool named = std::ranges::count(states_[i].numbers, number) != 0;
    if (named && complaints.find("Error in testing") != std::string::npos) {
      progress_[i].refusal = LastLine(complaints);
      states_[i].done = true;
      Delete(i);
    } else if (named || (states_[i].addresses.contains(stop["frame"]["addr"].number()) &&
                         (breakpoint.condition.empty() ||
                          gdb_.Evaluate("(int)!!(" + breakpoint.condition + ")") == "1"))) {
      // gdb names only the first breakpoint at an address.
      hit.push_back(i);
    }
  }
  // Steps leave the place, so only the last to be taken can have any.
  std::ranges::stable_sort(hit, {}, [&](std::size_t i) { return breakpoints_[i].steps; });
  for (const std::size_t i : hit) {
    if (!on_host && !Counts(i)) continue;
    std::optional<MiValue> next = TakeHit(i, stop);
    if (breakpoints_[i].steps != 0) return next;
  }
  return {};
}

// Whether a hit on the GPU is one to take. If not, none is before the next boundary.
bool BreakpointRun::Counts(std::size_t index) {
  State& state = states_[index];
  const std::optional<std::uint64_t> launch = recording_.LaunchFor(index);
  if (launch && launch != state.launch &&
      progress_[index].launches < breakpoints_[index].launch_count) {
    ++progress_[index].launches;
    state.launch = launch;
    state.hits = 0;
  }
  if (launch && launch == state.launch) return true;
  Delete(index);
  state.done |= program_ == 0;
  return false;
}

std::optional<MiValue> BreakpointRun::TakeHit(std::size_t index, const MiValue& stop) {
  const Breakpoint& breakpoint = breakpoints_[index];
  State& state = states_[index];
  const auto take = [&](const MiValue& at, std::uint64_t step) {
    Sighting sighting = SeeBreakpoint(gdb_, at, breakpoint, /*with_host=*/program_ != 0);
    sighting.hit = static_cast<std::uint32_t>(state.hits);
    sighting.step = static_cast<std::uint32_t>(step);
    recording_.Add(std::move(sighting), gdb_);
    ++progress_[index].stops;
  };
  if (++state.hits == breakpoint.hits) {
    Delete(index);
    state.done =
        program_ == 0 || breakpoint.on_host || progress_[index].launches == breakpoint.launch_count;
  }
  take(stop, 0);
  const bool by_line =
      breakpoint.kind != Breakpoint::Kind::kOffset && stop["frame"]["line"].number() != 0;
  for (std::uint64_t step = 1; step <= breakpoint.steps; ++step) {
    MiValue next = Step(by_line ? "-exec-next" : "-exec-step-instruction");
    // Once its warp has ended, gdb carries a step over into some other thread.
    const auto same = [&](const char* part) {
      return next["CudaFocus"][part].text == stop["CudaFocus"][part].text;
    };
    if (next["reason"].text != "end-stepping-range" || !same("grid") || !same("blockIdx") ||
        !same("threadIdx")) {
      return next;
    }
    take(next, step);
  }
  return {};
}

}  // namespace warptape::debugger
