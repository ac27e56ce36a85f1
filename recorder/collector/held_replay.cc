#include "recorder/collector/held_replay.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <thread>

#include "formats/random_name.h"

namespace warptape::collector {
namespace {

// A mapping, whose descriptor follows; a moved buffer; or, all zeros, the end.
struct Offer {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t buffer = 0;
};

Error Gone() { return {ErrorKind::kSystem, "the replay's connection has closed"}; }

// A replay that was killed says nothing about the launch.
void RequireOwnEnd(int status) {
  if (!WIFSIGNALED(status)) return;
  throw Error(ErrorKind::kSystem, "the replayer was ended by signal {}", WTERMSIG(status));
}

void Send(const Descriptor& socket, const Offer& offer) {
  if (send(socket.get(), &offer, sizeof offer, MSG_NOSIGNAL) != sizeof offer) throw Gone();
}

Spawn ReplayerOf(const std::filesystem::path& tape, OperationId operation, Environment environment,
                 const std::string& socket, const Descriptor& output) {
  // The program's own tools would take the debugger's place.
  for (const char* tool : {"LD_PRELOAD", "CUDA_INJECTION64_PATH"}) environment.Set(tool, "");
  // The debugger may start before the replayer's environment can be read.
  environment.Set("TMPDIR", Environment::Ours().Get("TMPDIR").value_or("/tmp"));
  return {.program = std::filesystem::read_symlink("/proc/self/exe"),
          .arguments = {"warptape", "replayer", std::filesystem::absolute(tape),
                        fmt::format("--alone={}", Number(operation)), "--held-by=" + socket},
          .environment = std::move(environment),
          .streams = output.get()};
}

}  // namespace

void OfferReplay(const std::string& socket, const MemoryAccess& access) {
  const Peer collector = Connect(socket);
  if (!collector.socket) throw Gone();
  // The debugger is the collector's child, which most systems do not let attach unasked.
  prctl(PR_SET_PTRACER, collector.process);
  for (const SharedMapping& mapping : access.mappings) {
    Send(collector.socket, {.address = mapping.address, .size = mapping.size});
    SendByte(collector.socket, mapping.handle.get());
  }
  for (const auto& [buffer, address] : access.moved) {
    Send(collector.socket, {.address = address, .buffer = Number(buffer)});
  }
  Send(collector.socket, {});
  if (Descriptor none; !ReceiveByte(collector.socket, none)) throw Gone();
}

HeldReplay::Child::Child(const Spawn& spawn) : id(spawn.Start()) {}

HeldReplay::Child::~Child() {
  if (status != -1) return;
  kill(id, SIGKILL);
  waitpid(id, nullptr, 0);
}

bool HeldReplay::Child::HasEnded() { return status != -1 || waitpid(id, &status, WNOHANG) != 0; }

template <typename Done>
void HeldReplay::WaitUntil(const Done& done) {
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    if (program_.interrupted && program_.interrupted()) {
      throw Error(ErrorKind::kSystem, "warptape was interrupted");
    }
    if (std::chrono::steady_clock::now() - start > program_.timeout) {
      throw Error(ErrorKind::kSystem, "its replay took over {} s (--debugger-timeout)",
                  program_.timeout.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

HeldReplay::HeldReplay(const std::filesystem::path& tape, OperationId operation,
                       Environment environment, const debugger::GdbProgram& gdb)
    : program_(gdb),
      output_(memfd_create("warptape", MFD_CLOEXEC), "make room for a replay's output"),
      socket_name_("warptape-replay-" + RandomName()),
      child_(ReplayerOf(tape, operation, std::move(environment), socket_name_, output_)),
      gdb_(debugger::StartGdb(gdb, child_.id, &remains_)) {
  Peer replay;
  WaitUntil([&] { return (replay = Accept(listener_)).socket || child_.HasEnded(); });
  if (!replay.socket) {
    RequireOwnEnd(child_.status);
    throw Error(ErrorKind::kUsage, "{}", LastWords());
  }
  for (Offer offer;;) {
    if (recv(replay.socket.get(), &offer, sizeof offer, MSG_WAITALL) != sizeof offer) throw Gone();
    if (offer.address == 0) break;
    if (offer.size == 0) {
      access_.moved[BufferId{static_cast<std::uint32_t>(offer.buffer)}] = offer.address;
    } else if (Descriptor handle; ReceiveByte(replay.socket, handle) && handle) {
      access_.mappings.push_back({offer.address, offer.size, std::move(handle)});
    }
  }
  gdb_.Attach(child_.id);
  SendByte(replay.socket);
}

bool HeldReplay::Matched() {
  WaitUntil([this] { return child_.HasEnded(); });
  RequireOwnEnd(child_.status);
  return child_.status == 0;
}

std::string HeldReplay::LastWords() const {
  std::string text(AsText(File::Open(fmt::format("/proc/self/fd/{}", output_.get())).ReadAll()));
  text.erase(text.find_last_not_of(".\n") + 1);
  constexpr std::string_view kPrefix = "warptape: ";
  if (const std::size_t at = text.rfind(kPrefix); at != std::string::npos) {
    text.erase(0, at + kPrefix.size());
  }
  return text.empty() ? "the replayer ended without a word" : text;
}

}  // namespace warptape::collector
