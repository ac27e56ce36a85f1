// Neither tool alone is enough for a bad access. cuda-gdb has the variables, but knows only the
// warp, and misses a store that fails after its warp has ended. compute-sanitizer has the thread
// and the address, and nothing else of it.
#include <algorithm>
#include <future>

#include "formats/demangle.h"
#include "formats/elf_file.h"
#include "recorder/collector/replays.h"
#include "recorder/debugger/thread_reader.h"

namespace warptape::collector {
namespace {

using debugger::Sighting;

class FaultCatcher : public debugger::Recording {
 public:
  std::set<debugger::Site> SitesOf(std::size_t /*breakpoint*/) override { return {}; }
  std::optional<std::uint64_t> LaunchFor(std::size_t /*breakpoint*/) override { return {}; }
  void Add(Sighting sighting, debugger::Gdb& /*gdb*/) override { caught = std::move(sighting); }

  std::optional<Sighting> caught;
};

std::optional<Sighting> CatchInReplay(const Replays& replays, OperationId launch) {
  const std::unique_ptr<HeldReplay> replay = replays.Start(launch);
  FaultCatcher catcher;
  debugger::BreakpointRun(replay->gdb(), 0, {}, {}, catcher).Run();
  if (catcher.caught) catcher.caught->origin = schema::Halt::Origin::MATCHING_REPLAY;
  return catcher.caught;
}

// The sanitizer names functions as the source does, and counts offsets from the kernel's start.
void AddCodePlaces(debugger::Stack& stack, schema::Kernel::Reader kernel) {
  if (stack.empty() ||
      FunctionName(stack.back().function) != FunctionName(AsText(kernel.getName()))) {
    return;
  }
  for (auto frame = stack.rbegin();
       frame != stack.rend() && frame->code_offset == stack.back().code_offset; ++frame) {
    frame->code_function = kernel.getMangledName();
    frame->inlined = frame != stack.rbegin();
  }
}

void Merge(std::vector<Sighting> findings, schema::Kernel::Reader kernel, Sighting& fault) {
  const auto held = [&](const Sighting& finding) {
    return std::ranges::find_if(fault.threads, [&](const debugger::Thread& thread) {
      return thread.block == finding.threads[0].block && thread.thread == finding.threads[0].thread;
    });
  };
  auto best = std::ranges::find_if(
      findings, [&](const Sighting& finding) { return held(finding) != fault.threads.end(); });
  if (best == findings.end()) best = findings.begin();
  fault.message = best->message;
  // For an assertion or a trap, cuda-gdb has the thread itself, and the better line.
  if (!fault.threads.empty() && !fault.lane_is_a_guess) return;
  if (fault.threads.empty()) {
    fault.origin = schema::Halt::Origin::SANITIZER;
    fault.location = best->location;
  }
  fault.lane_is_a_guess = false;
  fault.fault_address = best->fault_address;
  fault.access = best->access;
  fault.access_size = best->access_size;
  if (const auto thread = held(*best); thread != fault.threads.end()) {
    std::rotate(fault.threads.begin(), thread, thread + 1);
    return;
  }
  AddCodePlaces(best->threads[0].frames, kernel);
  fault.threads.insert(fault.threads.begin(), std::move(best->threads[0]));
}

void ExplainFault(Replays& replays, LateStop& fatal) {
  HaltBook& book = replays.book();
  Sighting& fault = fatal.sighting;
  const Held<schema::Operation> operation = replays.tape().operation(fatal.operation);
  const auto lacks = [&](std::string_view why) {
    if (fault.lane_is_a_guess) fault.message = "the thread is the first of the warp that failed";
    book.writer.AddGap(
        fmt::format("the fault's {} not known: {}",
                    fault.threads.empty() ? "thread and line are" : "lane and address are", why));
  };
  const bool known = !fault.threads.empty() && !fault.lane_is_a_guess;
  if (!operation->isLaunch()) return lacks("it was not in a launch that has a stop");
  if (book.choices.level != schema::Level::FULL) {
    return known ? void() : lacks("finding that takes a replay, which needs --level full");
  }
  std::future<std::vector<Sighting>> findings =
      std::async(replays.RoomFor(fatal.operation) > 1 ? std::launch::async : std::launch::deferred,
                 book.setup.options.sanitize, replays.path(), fatal.operation,
                 book.setup.environment, book.choices.debugger_timeout);
  std::string why = "it did not fail in a replay, so it may depend on timing. Try --live";
  try {
    if (fault.threads.empty()) fault = CatchInReplay(replays, fatal.operation).value_or(fault);
  } catch (const Error& error) {
    why = error.what();
  }
  try {
    if (std::vector<Sighting> found = findings.get(); !found.empty()) {
      Merge(std::move(found),
            replays.tape().definitions().kernel(operation->getLaunch().getKernel()), fault);
    }
  } catch (const Error& error) {
    if (fault.threads.empty() && why != error.what()) why += std::string("; ") + error.what();
    if (!fault.threads.empty()) why = error.what();
  }
  if (fault.threads.empty() || fault.lane_is_a_guess) lacks(why);
}

bool HasLines(const std::string& file) {
  try {
    return ElfFile(File::Open(file)).Find(".debug_line") != nullptr;
  } catch (const Error&) {
    return false;
  }
}

// Host compilers write a newer DWARF than we read, so cuda-gdb does it, from the files alone.
void AddHostLines(const debugger::GdbProgram& program, debugger::Stack& stack) {
  std::optional<debugger::Gdb> gdb;
  std::string loaded;
  for (debugger::Frame& frame : stack) {
    if (program.path.empty() || !HasLines(frame.file)) continue;
    if (!gdb) gdb.emplace(debugger::StartGdb(program)).Configure();
    if (std::exchange(loaded, frame.file) != frame.file) {
      gdb->Run("-file-exec-and-symbols " + debugger::MiQuote(frame.file));
    }
    debugger::SetLineAt(*gdb, frame.address - 1, frame);
  }
}

}  // namespace

void ExplainFatalStop(Replays& replays, LateStop& fatal) {
  if (fatal.gpu_failed && replays.book().setup.options.sanitize) ExplainFault(replays, fatal);
  if (fatal.gpu_failed || fatal.sighting.kind != schema::Stop::Kind::FAULT) return;
  try {
    AddHostLines(replays.gdb(), fatal.sighting.host_stacks.at(0));
  } catch (const Error& error) {
    replays.book().writer.AddGap(fmt::format("the crash's lines are not known: {}", error.what()));
  }
}

}  // namespace warptape::collector
