#include "recorder/doctor/host_trials.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <random>

#include "formats/fatbin.h"
#include "formats/file.h"
#include "formats/random_name.h"
#include "recorder/collector/toolkit.h"
#include "recorder/descriptor.h"
#include "recorder/doctor/probe.h"
#include "recorder/tools/nvdisasm.h"
#include "recorder/tools/run_tool.h"

namespace warptape::doctor {
namespace {

using Status = Trial::Status;

// Gives the errno with which attaching failed, or 0. The agent invites its collector like this.
int AttachToSibling(bool invited) {
  std::array<int, 2> ends{-1, -1};
  std::ignore = pipe2(ends.data(), O_CLOEXEC);
  const Descriptor ready(ends[0], "make a pipe");
  const pid_t parent = getpid();
  const pid_t tracee = fork();
  if (tracee == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (invited) prctl(PR_SET_PTRACER, parent);
    close(ends[1]);
    pause();
    _exit(0);
  }
  close(ends[1]);
  if (tracee < 0) throw SystemError("cannot start a process");
  char byte = 0;
  std::ignore = read(ready.get(), &byte, 1);
  const pid_t tracer = fork();
  if (tracer == 0) _exit(ptrace(PTRACE_SEIZE, tracee, nullptr, nullptr) == 0 ? 0 : errno);
  int status = 0;
  const bool exited = tracer > 0 && waitpid(tracer, &status, 0) == tracer && WIFEXITED(status);
  kill(tracee, SIGKILL);
  waitpid(tracee, nullptr, 0);
  return exited ? WEXITSTATUS(status) : EPERM;  // A seccomp filter may kill instead.
}

// In gigabytes a second.
double WriteSpeed(const std::filesystem::path& folder) {
  constexpr int kMebibytes = 32;
  const auto path = folder / (".warptape-doctor-" + RandomName());
  File file = File::Create(path, Overwrite::kNo);
  std::filesystem::remove(path);
  // Random, since some file systems compress.
  std::vector<std::uint64_t> block((std::size_t{1} << 20) / 8);
  std::ranges::generate(block, std::mt19937_64());
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kMebibytes; ++i) file.Append(std::as_bytes(std::span(block)));
  file.Sync();
  file.Close();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return kMebibytes * 0x1p20 / 1e9 / time.count();
}

}  // namespace

Trial TryDisk(const std::filesystem::path& folder) {
  constexpr const char* kElsewhere =
      "Put tapes on another disk with -o, or on a target with --spool";
  try {
    const double speed = WriteSpeed(folder);
    std::error_code unknown;
    const std::filesystem::space_info disk = std::filesystem::space(folder, unknown);
    // Some network file systems report no size at all.
    const bool sized = !unknown && disk.capacity != 0;
    const double free = static_cast<double>(disk.available) / 0x1p30;
    Trial trial{
        .name = "disk",
        .detail = fmt::format("{} takes {:.2f} GB/s{}", std::filesystem::canonical(folder).string(),
                              speed, sized ? fmt::format(", with {:.1f} GiB free", free) : "")};
    if (sized && free < 2) {
      trial.status = Status::kLimited;
      trial.remedy = fmt::format("A tape may take only half of that. {}", kElsewhere);
    }
    return trial;
  } catch (const std::runtime_error& error) {
    return {"disk", Status::kFailed, error.what(), kElsewhere};
  }
}

Trial TryPtrace() {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (const int error = AttachToSibling(/*invited=*/true); error != 0) {
    return {"ptrace", Status::kFailed,
            fmt::format("a debugger may not attach: {}", std::generic_category().message(error)),
            scope >= 2 ? "Breakpoints need it. Run 'sysctl kernel.yama.ptrace_scope=1' as root; "
                         "from 3, that takes a reboot"
                       : "Breakpoints need it. In a container, add --cap-add=SYS_PTRACE and "
                         "--security-opt seccomp=unconfined"};
  }
  if (AttachToSibling(/*invited=*/false) != 0) {
    return {"ptrace", Status::kLimited, "a debugger may attach only to what warptape starts",
            "Only --attach is lost. For it, run 'sysctl kernel.yama.ptrace_scope=0' as root"};
  }
  return {.name = "ptrace", .detail = "a debugger may attach to any process of this user"};
}

Trial TryCudaGdb() {
  const auto gdb = collector::FindTool("cuda-gdb", Environment::Ours());
  if (!gdb) {
    return {"cuda-gdb", Status::kFailed, "it is not on the PATH or in the CUDA toolkit",
            "Breakpoints need it. Install the toolkit's cuda-gdb, or set CUDA_HOME"};
  }
  const tools::ToolResult result = tools::RunTool(
      {*gdb, "--nx", "--batch", "-ex", "print 6 * 7", "-ex", "help cuda"}, std::chrono::minutes(1));
  if (!result.succeeded() || result.output.find("= 42") == std::string::npos) {
    return {"cuda-gdb", Status::kFailed,
            fmt::format("{} does not work: {}", gdb->string(), result.Failure()),
            "Breakpoints need it. Install the libraries that it asks for, or another toolkit"};
  }
  return {.name = "cuda-gdb", .detail = fmt::format("{} starts and answers", gdb->string())};
}

Trial TryNvdisasm() {
  const auto program = collector::FindTool("nvdisasm", Environment::Ours());
  std::string why = "it is not on the PATH or in the CUDA toolkit";
  try {
    const Bytes cubin = ImagesFor(ProbeImage(), 80).at(0).Unpack();
    if (program) {
      Disassembly texts = Disassemble(tools::Nvdisasm(program), CodeMap(cubin), {});
      if (std::ranges::count(texts[kProbeKernel], "EXIT") != 0) {
        return {.name = "nvdisasm", .detail = fmt::format("{} lists a kernel", program->string())};
      }
      why = fmt::format("{} printed no listing", program->string());
    }
  } catch (const Error& error) {
    why = error.what();
  }
  return {"nvdisasm", Status::kFailed, why,
          "Tapes will have no SASS. Install the toolkit's nvdisasm, or set CUDA_HOME"};
}

}  // namespace warptape::doctor
