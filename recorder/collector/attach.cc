#include "recorder/collector/attach.h"

#include <condition_variable>
#include <fstream>

#include "formats/demangle.h"
#include "formats/dim3.h"
#include "recorder/collector/halt_writer.h"
#include "recorder/collector/setup.h"
#include "recorder/collector/tape_names.h"
#include "recorder/collector/toolkit.h"
#include "recorder/debugger/halt_reader.h"
#include "recorder/debugger/thread_reader.h"
#include "recorder/tools/nvdisasm.h"

namespace warptape::collector {
namespace {

namespace fs = std::filesystem;
using debugger::Gdb;

constexpr std::chrono::seconds kLongestWaitForALaunch(2);

// Lets it run until it launches a kernel. Returns whether it had to be stopped by a signal instead.
bool RunToALaunch(Gdb& gdb, pid_t process) {
  gdb.Console("handle SIGSTOP nopass");
  gdb.Run("-gdb-set cuda break_on_launch application");
  gdb.Run("-exec-continue");
  bool signalled = false;
  std::jthread alarm([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, kLongestWaitForALaunch,
                                           [] { return false; });
    signalled = !stop.stop_requested() && kill(process, SIGSTOP) == 0;
  });
  const bool ended = gdb.WaitForStop()["reason"].text.starts_with("exited");
  alarm = {};
  if (ended) throw Error(ErrorKind::kSystem, "process {} ended before it ran a kernel", process);
  gdb.Run("-gdb-set cuda break_on_launch none");
  return signalled;
}

// Empty where gdb has no copy of it.
Bytes ImageOf(Gdb& gdb, const debugger::Sighting& sighting) {
  if (sighting.threads.empty() || sighting.threads[0].frames.empty()) return {};
  const fs::path file = debugger::CodeAt(gdb, sighting.threads[0].frames.back().address).image;
  return fs::is_regular_file(file) ? File::Open(file).ReadAll() : Bytes();
}

// Gives its id, or 0.
std::uint32_t DefineModule(TapeWriter& writer, CodeWriter& code, Bytes image,
                           std::uint16_t architecture) {
  if (image.empty()) return 0;
  Draft<schema::Definition> definition;
  definition->initModule().setId(1);
  definition->getModule().setArchitecture(architecture);
  definition->getModule().setOrigin("the running program");
  writer.StoreBlob(image, definition->getModule().initImage());
  writer.Define(*definition);
  code.AddModule(1, std::make_shared<const CodeImage>(std::move(image)), /*is_programs_own=*/false);
  return 1;
}

void DefineRun(TapeWriter& writer, pid_t process) {
  const fs::path folder = fmt::format("/proc/{}", process);
  std::vector<std::string> words;
  std::ifstream command(folder / "cmdline");
  for (std::string word; std::getline(command, word, '\0');) words.push_back(word);
  Draft<schema::Definition> definition;
  schema::Run::Builder run = definition->initRun();
  auto arguments = run.initArguments(static_cast<unsigned>(words.size()));
  for (unsigned i = 0; i < words.size(); ++i)
    arguments.set(i, AsData(AsBytes(std::string_view(words[i]))));
  std::error_code ignored;
  run.setFolder(
      AsData(AsBytes(std::string_view(fs::read_symlink(folder / "cwd", ignored).native()))));
  run.setLevel(schema::Level::TRACE);
  run.setLive(true);
  run.setHost(HostName().c_str());
  run.setStartedAt(std::chrono::system_clock::now().time_since_epoch() /
                   std::chrono::nanoseconds(1));
  run.setRecorder(WARPTAPE_VERSION);
  writer.Define(*definition);
}

// Gives its architecture.
std::uint16_t DefineGpu(TapeWriter& writer, const debugger::MiValue& devices, pid_t process) {
  Draft<schema::Definition> definition;
  schema::Context::Builder context = definition->initContext();
  context.setId(1);
  context.setProcessId(process);
  for (const debugger::MiValue& device : Rows(devices)) {
    if (context.hasGpu() && device["current"].text != "*") continue;
    context.setGpu(device["name"].text.c_str());
    for (const std::uint32_t number : debugger::NumbersIn(device["sm_type"].text)) {
      context.setArchitecture(static_cast<std::uint16_t>(number));
    }
  }
  writer.Define(*definition);
  Draft<schema::Definition> stream;
  stream->initStream().setId(1);
  stream->getStream().setContext(1);
  writer.Define(*stream);
  return context.getArchitecture();
}

void AddStop(TapeWriter& writer, HaltWriter& halts, const debugger::ResidentKernel& resident,
             std::uint32_t module, debugger::Sighting sighting) {
  Draft<schema::Definition> definition;
  schema::Kernel::Builder kernel = definition->initKernel();
  Draft<schema::Event> event;
  schema::Operation::Builder operation = event->initOperation();
  operation.setStream(1);
  if (resident.symbol.empty()) {
    operation.setOpaque("no kernel");
  } else {
    kernel.setId(1);
    kernel.setModule(module);
    kernel.setMangledName(resident.symbol.c_str());
    kernel.setName(Demangle(resident.symbol).c_str());
    writer.Define(*definition);
    operation.initLaunch().setKernel(1);
    SetDim3(operation.getLaunch().initGrid(), resident.grid);
    SetDim3(operation.getLaunch().initBlock(), resident.block);
  }
  writer.Add(event->asReader());
  sighting.location = "the moment of attaching";
  halts.Describe(std::move(sighting), kernel.asReader(), event->initStop());
  writer.Add(event->asReader());
}

}  // namespace

std::optional<bool> HasLoaded(pid_t process, std::string_view library) {
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  if (!maps) return {};
  for (std::string line; std::getline(maps, line);) {
    if (line.find(library) != std::string::npos) return true;
  }
  return false;
}

Outcome Attach(const Options& options, pid_t process) {
  if (kill(process, 0) != 0) throw SystemError("cannot attach to process {}", process);
  const fs::path path =
      TapeNames(options.output, options.output_is_pattern).Take(process, std::nullopt, false);
  // Before the program is disturbed.
  if (options.overwrite == Overwrite::kNo && fs::is_regular_file(path)) {
    File::Create(path, Overwrite::kNo);
  }
  // cuda-gdb 13.0 crashes on such a process. Where it cannot be told, gdb gives the reason.
  if (!HasLoaded(process, "/libcuda.so").value_or(true)) {
    throw Error(ErrorKind::kUsage, "process {} has not loaded the CUDA driver", process);
  }
  const Environment environment = Environment::Ours();
  Gdb gdb(debugger::StartGdb(GdbFor(options.choices, FindCudaGdb(environment)), process));
  gdb.Attach(process);
  const debugger::MiValue devices = gdb.Try("-cuda-info-devices");
  debugger::ResidentKernel kernel;
  debugger::Sighting sighting = debugger::SeeWhereItIs(gdb, kernel);
  bool signalled = false;
  if (kernel.symbol.empty() && !Rows(devices).empty()) {
    signalled = RunToALaunch(gdb, process);
    sighting = debugger::SeeWhereItIs(gdb, kernel);
  }
  Bytes image = ImageOf(gdb, sighting);
  gdb.Run("-target-detach");
  if (signalled) kill(process, SIGCONT);

  TapeWriter writer(File::Create(path, options.overwrite));
  DefineRun(writer, process);
  const std::uint16_t architecture = DefineGpu(writer, devices, process);
  CodeWriter code(writer, {.disassembler = tools::Nvdisasm(FindTool("nvdisasm", environment))});
  HaltWriter halts(writer, code);
  AddStop(writer, halts, kernel, DefineModule(writer, code, std::move(image), architecture),
          std::move(sighting));
  code.Finish({});
  halts.AddGap(
      "the program was not recorded from its start, so the tape lacks its other work, the launch's "
      "arguments and global memory",
      schema::Gap::Subject::STATE);
  if (Rows(devices).empty()) {
    halts.AddProblem(
        "the stop has only the host's stacks: cuda-gdb sees no GPU in the program. It "
        "uses none yet, or a profiler in it has the debugger's place");
  } else if (kernel.symbol.empty()) {
    halts.AddProblem(fmt::format("the stop has only the host's stacks: no kernel ran within {} s",
                                 kLongestWaitForALaunch.count()));
  }
  Draft<schema::Definition> ending;
  ending->initEnding().setUnknown();
  writer.Define(*ending);
  writer.Finish();
  return {.tapes = {{.path = path,
                     .counts = writer.counts(),
                     .size = writer.size(),
                     .gaps = writer.gaps()}},
          .problems = halts.problems()};
}

}  // namespace warptape::collector
