// The real command on large inputs, beside NumPy and, where it is installed, h5diff. The inputs
// take about 12 GB in the temporary folder, and are in the page cache when they are read.
#include <benchmark/benchmark.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "formats/npy.h"
#include "formats/temporary_folder.h"
#include "tests/support/large_tapes.h"

namespace warptape::testing {
namespace {

constexpr std::uint64_t kElements = std::uint64_t{1} << 28;
constexpr int kNotFound = 127;

const std::filesystem::path& Folder() {
  static const TemporaryFolder kFolder;
  return kFolder.path();
}

struct Outcome {
  int status = 0;
  double megabytes = 0;
  double cpu_seconds = 0;
};

// In the inputs' folder, with the built warptape first on the path.
Outcome Shell(const std::string& command) {
  const std::filesystem::path bin =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../../bin";
  const std::string script = fmt::format("cd '{}' && PATH='{}':$PATH && exec {} >/dev/null",
                                         Folder().string(), bin.string(), command);
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", script.c_str(), nullptr));
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child) throw SystemError("cannot run {}", command);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          static_cast<double>(usage.ru_maxrss) * 1024 / 1e6,
          seconds(usage.ru_utime) + seconds(usage.ru_stime)};
}

void WriteArray(const std::string& name, double share) {
  File npy = File::Create(Folder() / (name + ".npy"), Overwrite::kNo);
  npy.Append(EncodeNpyHeader("f32", {kElements}));
  WriteLargeArray(Folder() / (name + ".wtape"),
                  {.elements = kElements, .wrong_share = share, .copy = &npy});
}

void WriteHdf5(const std::string& name) {
  std::ofstream(Folder() / "h5import.txt")
      << "INPUT-CLASS FP\nINPUT-SIZE 32\nOUTPUT-CLASS FP\nOUTPUT-SIZE 32\nRANK 1\nDIMENSION-SIZES "
      << kElements << "\n";
  Shell(fmt::format("python -c \"import numpy; numpy.load('{}.npy').tofile('raw')\"", name));
  Shell(fmt::format("h5import raw -c h5import.txt -o {}.h5", name));
}

// Makes the inputs that the command names, unless they are there.
void Prepare(const std::string& command) {
  for (const std::string name : {"reference", "some", "all", "million", "other"}) {
    if (command.find(name + ".") == std::string::npos) continue;
    if (!std::filesystem::exists(Folder() / (name + ".wtape"))) {
      if (name == "million" || name == "other") {
        WriteMillion(Folder() / (name + ".wtape"), name == "other");
      } else {
        WriteArray(name, name == "all" ? 1 : name == "some" ? 0.01 : 0);
      }
    }
    if (command.starts_with("h5diff") && !std::filesystem::exists(Folder() / (name + ".h5"))) {
      WriteHdf5(name);
    }
  }
}

void Time(benchmark::State& state, const std::string& command, int status) {
  if (Shell(command.substr(0, command.find(' ')) + " --version").status == kNotFound) {
    return state.SkipWithMessage("it is not installed");
  }
  Prepare(command);
  for ([[maybe_unused]] const auto iteration : state) {
    const Outcome outcome = Shell(command);
    if (outcome.status != status) return state.SkipWithError("it gave the wrong exit status");
    state.counters["peak_MB"] = outcome.megabytes;
    state.counters["cpu_s"] = outcome.cpu_seconds;
  }
}

bool Register(const std::string& name, const std::string& command, int status) {
  return benchmark::RegisterBenchmark(name, Time, command, status)
             ->UseRealTime()
             ->Iterations(1)
             ->Repetitions(5)
             ->ReportAggregatesOnly()
             ->Unit(benchmark::kMillisecond) != nullptr;
}

bool RegisterAll() {
  for (const std::string other : {"some", "all"}) {
    const std::string name = "DiffGiB/" + other + "_differ/";
    Register(name + "warptape", "warptape diff --rtol 1e-5 reference.wtape " + other + ".wtape", 1);
    Register(name + "numpy",
             fmt::format("python -c \"import numpy as n, sys; sys.exit(3 * int(n.count_nonzero(~n."
                         "isclose(n.load('{}.npy'), n.load('reference.npy'), 1e-5, 0)) > 0))\"",
                         other),
             3);
    Register(name + "h5diff", "h5diff -p 1e-5 reference.h5 " + other + ".h5", 1);
  }
  Register("MillionStops/info", "warptape info million.wtape", 0);
  Register("MillionStops/show", "warptape show million.wtape --stop 777777 arg0", 0);
  Register("MillionStops/check", "warptape check million.wtape", 0);
  return Register("MillionStops/diff", "warptape diff million.wtape other.wtape", 1);
}

[[maybe_unused]] const bool kRegistered = RegisterAll();

}  // namespace
}  // namespace warptape::testing
