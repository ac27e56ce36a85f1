#include "recorder/collector/live_halts.h"

#include <cstring>

#include "recorder/collector/attach.h"
#include "recorder/collector/symbols.h"
#include "recorder/debugger/halt_reader.h"

namespace warptape::collector {
namespace {

using Clock = std::chrono::steady_clock;
using debugger::BreakpointRun;
using debugger::Sighting;

// How long a crashed program is kept for the work that it has given the GPU.
constexpr std::chrono::seconds kTimeToSettle(2);
// How long the GPU of a program that has lost its debugger may stand still.
constexpr std::chrono::seconds kTimeToGoOn(5);

// False where gdb is past doing that.
bool Detach(debugger::Gdb& gdb) {
  try {
    gdb.Run("-break-delete");
    gdb.Run("-target-detach");
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string NameOfCrash(std::uint32_t signal) {
  static const std::map<std::uint32_t, std::string> kNames{{SIGSEGV, "SIGSEGV"},
                                                           {SIGBUS, "SIGBUS"},
                                                           {SIGFPE, "SIGFPE"},
                                                           {SIGILL, "SIGILL"},
                                                           {SIGABRT, "SIGABRT"}};
  return (kNames.contains(signal) ? kNames.at(signal) : fmt::format("SIG{}", signal)) +
         " on the host";
}

}  // namespace

void LiveHalts::StartDebugging() {
  try {
    gdb_.emplace(debugger::StartGdb(book_.setup.gdb, process_, &remains_)).Attach(process_);
    BreakpointRun run(*gdb_, process_, book_.choices.breakpoints, book_.progress, *this);
    debugging_ = true;
    thread_ = std::jthread([this, run = std::move(run)]() mutable {
      Debug(run);
      debugging_ = false;
    });
  } catch (const Error& error) {
    LoseDebugger(fmt::format("cuda-gdb could not attach to the program: {}", error.what()));
    thread_ = std::jthread([this] { EndIfStuck(); });
  }
}

void LiveHalts::Debug(BreakpointRun& run) {
  try {
    const BreakpointRun::End end = run.Run();
    if (end == BreakpointRun::End::kHang) return;
    // cuda-gdb does this itself at any attempt to go on from a fault, detaching included.
    if (end == BreakpointRun::End::kFault) gdb_->Console("kill");
    gdb_.reset();
  } catch (const std::exception& error) {
    const bool detached = Detach(*gdb_);
    LoseDebugger(fmt::format("debugging ended early: {}", error.what()));
    if (!detached) EndIfStuck();
  }
}

void LiveHalts::LoseDebugger(const std::string& why) {
  gdb_.reset();
  router_.halted = false;
  const std::scoped_lock lock(mutex_);
  book_.writer.AddProblem(why);
  for (std::optional<Unhit>& excuse : book_.excuses) excuse = {Unhit::Stage::kFailed, why};
}

// The driver does not outlive its debugger: it crashes, or waits for it for ever.
void LiveHalts::EndIfStuck() {
  const auto patience =
      std::min<std::chrono::duration<double>>(kTimeToGoOn, book_.setup.gdb.timeout);
  kill(process_, SIGCONT);  // gdb stops threads with a signal, which outlives it.
  std::optional<std::uint64_t> seen;
  bool went_on = false;
  bool was_idle = false;
  for (auto since = Clock::now(); !router_.closed() && !wants_hang_;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const std::scoped_lock lock(mutex_);
    const std::uint64_t done = keeper_.counts().operations;
    const bool moved = std::exchange(seen, done).value_or(done) != done;
    went_on |= moved;
    if (moved) since = Clock::now();
    // With nothing on the GPU, it may be in its own code or waiting in the driver.
    const bool idle = went_on && !router_.timeline().OldestAwaited();
    if (std::exchange(was_idle, idle) != idle) since = Clock::now();
    if (Clock::now() - since < (idle ? book_.setup.gdb.timeout : patience)) continue;
    since = Clock::now();
    // This is asked only now, since the driver may load it after gdb has gone.
    if (!HasLoaded(process_, "/libcudadebugger.so").value_or(false)) continue;
    book_.writer.AddProblem("the program was ended: its GPU did not go on without cuda-gdb",
                            schema::Gap::Subject::STATE);
    kill(process_, SIGKILL);
    return;
  }
}

void LiveHalts::MayHaveMissedAHit(const std::string& why) {
  const std::scoped_lock lock(mutex_);
  if (!book_.excuses.empty()) book_.writer.AddGap(why);
  for (std::optional<Unhit>& excuse : book_.excuses) excuse = {Unhit::Stage::kFailed, why};
}

std::set<debugger::Site> LiveHalts::SitesOf(std::size_t breakpoint) {
  const std::scoped_lock lock(mutex_);
  Sites all;
  for (const auto& [kernel, sites] : book_.sites.of(breakpoint))
    all.insert(sites.begin(), sites.end());
  return all;
}

std::optional<std::uint64_t> LiveHalts::LaunchFor(std::size_t breakpoint) {
  const std::scoped_lock lock(mutex_);
  router_.PumpAll();
  const std::optional<Timeline::Running> running = router_.timeline().WriteRunning();
  if (!running || !book_.sites.of(breakpoint).contains(running->kernel) ||
      book_.launches[running->kernel] <= book_.choices.breakpoints[breakpoint].launch_skip) {
    return {};
  }
  return Number(running->id);
}

void LiveHalts::Add(Sighting sighting, debugger::Gdb& gdb) {
  const std::scoped_lock lock(mutex_);
  router_.PumpAll();
  if (sighting.kind == schema::Stop::Kind::FAULT) {
    book_.writer.AddProblem(
        fmt::format("a kernel failed, which under cuda-gdb ends the program: {}",
                    sighting.location),
        schema::Gap::Subject::STATE);
    if (!router_.timeline().OldestAwaited()) return;
    book_.fatal = Late(std::move(sighting), &gdb);
    book_.fatal->gpu_failed = true;
    return;
  }
  if (sighting.threads.empty()) return book_.host_stops.push_back(Late(std::move(sighting), &gdb));
  const std::optional<Timeline::Running> running = router_.timeline().WriteRunning();
  if (!running) return book_.writer.AddGap("a halt is missing: its launch ended while it was read");
  Draft<schema::Event> event;
  schema::Stop::Builder stop = event->initStop();
  stop.setOperationsBack(keeper_.counts().operations - 1 - Number(running->id));
  book_.writer.Describe(std::move(sighting), router_.kernel(running->kernel), stop);
  book_.writer.AddMemory(ReadMemory(running->context, &gdb), keeper_.state(), stop);
  keeper_.Add(event->asReader());
  keeper_.writer().Flush();
}

void LiveHalts::Tend(AgentConnection& agent) {
  if (const std::optional<ReportRouter::Fault> fault = std::exchange(router_.fault, std::nullopt)) {
    router_.PumpAll();
    keeper_.writer().AddGap(
        schema::Gap::Subject::STATE,
        fmt::format("the GPU failed with {}, so the tape holds no later state", fault->error),
        OperationId{keeper_.writer().counts().operations});
    TakeFault(*fault);
    agent.SendByte();
  }
  CrashNote& note = agent.crash_note();
  if (Acquire(note.signal) == 0 || note.was_read != 0) return;
  if (!crashed_) crashed_ = Clock::now();
  const bool settled = !router_.timeline().OldestAwaited() && !router_.busy();
  if (!book_.fatal && !settled && Clock::now() - *crashed_ < kTimeToSettle) return;
  // A program often answers a GPU's fault by aborting.
  if (!book_.fatal) TakeCrash(note);
  Release(note.was_read, 1);
}

void LiveHalts::TakeFault(const ReportRouter::Fault& fault) {
  if (book_.fatal) return;
  const std::optional<Timeline::Running> running = router_.timeline().WriteOldest(fault.context);
  if (!running) {
    return book_.writer.AddGap(
        "the launch that failed is not known, as it had no stop. Record it at --level full");
  }
  book_.fatal = {.sighting = {.kind = schema::Stop::Kind::FAULT, .location = fault.error},
                 .operation = running->id,
                 .memory = ReadMemory(fault.context, nullptr),
                 .gpu_failed = true};
}

void LiveHalts::TakeCrash(CrashNote& note) {
  Sighting sighting{.kind = schema::Stop::Kind::FAULT, .location = NameOfCrash(note.signal)};
  debugger::Stack& stack = sighting.host_stacks.emplace_back();
  HostSymbols symbols;
  for (const CrashNote::Frame& frame :
       std::span(note.frames).first(std::min<std::size_t>(note.depth, note.frames.size()))) {
    std::string file(frame.file.data(), strnlen(frame.file.data(), frame.file.size()));
    std::error_code ignored;
    if (file.empty())
      file = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process_), ignored);
    stack.push_back({.function = symbols.FunctionAt(file, frame.address),
                     .file = file,
                     .address = frame.address});
  }
  router_.PumpAll();
  book_.fatal = Late(std::move(sighting), nullptr);
}

void LiveHalts::TakeHang(const std::string& what) {
  wants_hang_ = true;
  if (debugging_) kill(process_, SIGSTOP);
  Join();
  if (!book_.fatal) SeeHang(what);
}

void LiveHalts::Kill() {
  // No other signal is sure to end a process that waits for its GPU.
  kill(process_, SIGKILL);
  if (wants_hang_) gdb_.reset();
}

void LiveHalts::SeeHang(const std::string& what) {
  debugger::ResidentKernel kernel;
  {
    const std::scoped_lock lock(mutex_);
    const std::optional<Timeline::Awaited> awaited = router_.timeline().OldestAwaited();
    if (awaited && awaited->kernel != 0)
      kernel.symbol = router_.kernel(awaited->kernel).getMangledName();
  }
  Sighting sighting;
  try {
    if (!book_.setup.debuggable()) throw Error(ErrorKind::kUsage, "cuda-gdb was not found");
    if (!gdb_) {
      kill(process_, SIGCONT);  // In case the debugger left just as it was to stop the program.
      gdb_.emplace(debugger::StartGdb(book_.setup.gdb, process_, &remains_)).Attach(process_);
    }
    sighting = debugger::SeeWhereItIs(*gdb_, kernel);
  } catch (const Error& error) {
    gdb_.reset();
    sighting.gaps.push_back(fmt::format("where the program hangs is not known: {}", error.what()));
  }
  sighting.kind = schema::Stop::Kind::HANG;
  sighting.location = what;
  const std::scoped_lock lock(mutex_);
  router_.Pump();
  book_.fatal = Late(std::move(sighting), gdb_ ? &*gdb_ : nullptr);
}

LateStop LiveHalts::Late(Sighting sighting, debugger::Gdb* gdb) {
  const std::optional<Timeline::Awaited> awaited = router_.timeline().OldestAwaited();
  const std::optional<Timeline::Running> running =
      awaited ? router_.timeline().WriteOldest(awaited->context) : std::nullopt;
  const std::uint64_t last = std::max<std::uint64_t>(keeper_.counts().operations, 1) - 1;
  const bool settled = !awaited && gdb == nullptr && book_.choices.selection.empty();
  return {.sighting = std::move(sighting),
          .operation = running ? running->id : OperationId{last},
          .memory = settled ? Snapshot::Of(keeper_.state())
                            : ReadMemory(awaited ? awaited->context : 1, gdb)};
}

Snapshot LiveHalts::ReadMemory(std::uint32_t context, debugger::Gdb* gdb) {
  if (!router_.has_gpu(context)) return {};
  const ReportRouter::Gpu& gpu = router_.gpu(context);
  return book_.memory.Read(keeper_.state(), {.gpu_uuid = gpu.uuid, .handles = gpu.handles}, gdb);
}

}  // namespace warptape::collector
