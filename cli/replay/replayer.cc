#include "cli/replay/replayer.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>

#include "cli/options.h"
#include "cli/print.h"
#include "cli/replay/for_record.h"
#include "inspect/text.h"
#include "recorder/descriptor.h"
#include "replay/gpu/replayer.h"

namespace warptape::cli {
namespace {

namespace fs = std::filesystem;
using Kind = ReplayerEnding::Kind;

// The file holds the kind as one digit, then the text.
constexpr const char* kEndingFile = "ending";
constexpr const char* kOutputFile = "output";
constexpr const char* kMovesFile = "moves";
// In the replayer, the descriptor of that file. A signal handler has no other way to find it.
constexpr int kEndingDescriptor = 200;

struct ReplayerRequest {
  std::string tape;
  std::optional<std::string> range;
  std::optional<std::string> alone;
  std::optional<std::uint64_t> repeat;
  std::optional<std::uint64_t> fill;
  std::optional<std::uint64_t> timeout;
  std::optional<std::string> code_from;
  std::optional<std::string> folder;
  bool own_allocations = false;
  std::optional<std::string> held_by;
};

std::vector<OperationId> ParseOperations(const std::string& list) {
  std::vector<OperationId> operations;
  for (const std::string_view part : Split(list, ','))
    operations.push_back(OperationId{ParseNumber(part).value()});
  return operations;
}

replay::Script ScriptOf(const ReplayerRequest& request) {
  const std::vector<OperationId> operations =
      ParseOperations(request.alone ? *request.alone : request.range.value());
  replay::Script script = request.alone ? replay::Script::Alone(operations)
                                        : replay::Script::Range(operations.at(0), operations.at(1));
  script.repeat = std::max<std::uint64_t>(request.repeat.value_or(1), 1);
  script.fill = static_cast<unsigned>(request.fill.value_or(0));
  script.own_allocations = request.own_allocations;
  script.code_from = request.code_from.value_or("");
  return script;
}

void Redirect(const fs::path& file, std::initializer_list<int> descriptors) {
  const Descriptor opened(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), "create a file");
  for (const int descriptor : descriptors) dup2(opened.get(), descriptor);
}

// No call returns while a kernel hangs, and under a tool even the launch may not.
void EndAsHung(int /*signal*/) {
  constexpr char kDigit = '0' + static_cast<char>(Kind::kHung);
  _exit(write(kEndingDescriptor, &kDigit, 1) == 1 ? kExitFound : kExitUnsettled);
}

void WriteMoves(const replay::Relocations& relocations, const fs::path& folder) {
  Bytes bytes;
  for (const auto& [recorded, move] : relocations.moves()) {
    Append(bytes, BytesOf(ReplayerEnding::Move{
                      .recorded = recorded, .address = move.to, .size = move.size}));
  }
  File::Create(folder / kMovesFile, Overwrite::kYes).Append(bytes);
}

std::vector<ReplayerEnding::Move> ReadMoves(const fs::path& folder) {
  if (!fs::exists(folder / kMovesFile)) return {};
  const File file = File::Open(folder / kMovesFile);
  std::vector<ReplayerEnding::Move> moves(file.size() / sizeof(ReplayerEnding::Move));
  file.Read(0, std::as_writable_bytes(std::span(moves)));
  return moves;
}

ReplayerEnding Play(const ReplayerRequest& request) {
  Kind on_error = Kind::kUnable;
  try {
    const Tape tape(request.tape);
    replay::Replayer replayer(tape, ScriptOf(request));
    on_error = Kind::kRefused;
    for (bool first = true; replayer.Restore(); first = false) {
      if (first && request.folder) WriteMoves(replayer.memory().relocations(), *request.folder);
      alarm(static_cast<unsigned>(request.timeout.value_or(0)));
      const CUresult result = replayer.Run();
      alarm(0);
      if (result != CUDA_SUCCESS) return {.kind = Kind::kFaulted, .text = DriverErrorName(result)};
    }
    return {};
  } catch (const std::exception& error) {
    alarm(0);
    return {.kind = on_error, .text = error.what()};
  }
}

int RunReplayer(const ReplayerRequest& request) {
  if (request.held_by) return HoldReplay(request.tape, ScriptOf(request).first, *request.held_by);
  if (request.folder) {
    Redirect(fs::path(*request.folder) / kOutputFile, {STDOUT_FILENO, STDERR_FILENO});
    Redirect(fs::path(*request.folder) / kEndingFile, {kEndingDescriptor});
  }
  std::signal(SIGALRM, EndAsHung);
  const ReplayerEnding ending = Play(request);
  if (request.folder) {
    const std::string text = fmt::format("{}{}", Number(ending.kind), ending.text);
    if (write(kEndingDescriptor, text.data(), text.size()) < 0) throw SystemError("cannot write");
  } else if (ending.kind != Kind::kDone) {
    Note(ending.text);
  }
  return ending.kind == Kind::kDone ? 0 : kExitFound;
}

std::string TailOf(const fs::path& path) {
  if (!fs::exists(path)) return {};
  return std::string(AsText(File::Open(path).ReadEnd(1 << 16)));
}

}  // namespace

std::vector<std::string> ReplayerCommand(const fs::path& tape, const replay::Script& script,
                                         std::uint64_t timeout, const fs::path& folder) {
  std::vector<std::uint64_t> numbers;
  for (const OperationId id :
       script.alone() ? script.launches : std::vector{script.first, script.last}) {
    numbers.push_back(Number(id));
  }
  std::vector<std::string> command{
      fs::read_symlink("/proc/self/exe"),
      "replayer",
      fs::absolute(tape),
      fmt::format("--{}={}", script.alone() ? "alone" : "range", fmt::join(numbers, ",")),
      fmt::format("--repeat={}", script.repeat),
      fmt::format("--fill={}", script.fill),
      fmt::format("--timeout={}", timeout)};
  if (!script.code_from.empty()) command.push_back("--code-from=" + script.code_from.string());
  if (script.own_allocations) command.emplace_back("--own-allocations");
  if (!folder.empty()) command.push_back("--folder=" + folder.string());
  return command;
}

ReplayerEnding ReadReplayerEnding(const fs::path& folder) {
  const std::string text = TailOf(folder / kEndingFile);
  const std::string output = TailOf(folder / kOutputFile);
  if (text.empty())
    throw Error(ErrorKind::kSystem, "the replayer was ended before it had finished\n{}", output);
  return {.kind = static_cast<Kind>(text.front() - '0'),
          .text = text.substr(1),
          .output = output,
          .moves = ReadMoves(folder)};
}

Run Replayer(Options options) {
  const auto request = std::make_shared<ReplayerRequest>();
  options.Required("TAPE", request->tape, "");
  options.Add("--range", request->range, "");
  options.Add("--alone", request->alone, "");
  options.Add("--repeat", request->repeat, "");
  options.Add("--fill", request->fill, "");
  options.Add("--timeout", request->timeout, "");
  options.Add("--code-from", request->code_from, "");
  options.Flag("--own-allocations", request->own_allocations, "");
  options.Add("--held-by", request->held_by, "");
  options.Add("--folder", request->folder, "");
  return [request] { return RunReplayer(*request); };
}

}  // namespace warptape::cli
