#include "recorder/target/subprocess.h"

#include <fcntl.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/io.hpp>
#include <boost/process/v1/search_path.hpp>
#include <csignal>
#include <future>
#include <mutex>

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#endif

#include "formats/path.h"

namespace warptape::target {
namespace {

namespace bp = boost::process::v1;

#ifdef _WIN32
int Adopt(HANDLE handle) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0,
                  /*bInheritHandle=*/FALSE, DUPLICATE_SAME_ACCESS);
  return _open_osfhandle(reinterpret_cast<intptr_t>(copy), O_BINARY);
}

auto Applying(const SpawnOptions& options) {
  return bp::extend::on_setup([options](auto& executor) {
    if (options.outlives_interrupt) executor.creation_flags |= CREATE_NEW_PROCESS_GROUP;
  });
}

int SignalIn(int /*status*/) { return 0; }
int ShellStatus(int status) { return status; }
void AskToEnd(const bp::child& child) { TerminateProcess(child.native_handle(), EXIT_FAILURE); }
#else
int Adopt(int number) { return fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

auto Applying(const SpawnOptions& options) {
  return bp::extend::on_exec_setup([options](auto& /*executor*/) {
    if (options.leads_group) setpgid(0, 0);
    if (options.in_child) options.in_child();
    // Ignoring the signal would not do: a program may install a handler of its own.
    sigset_t blocked;
    sigemptyset(&blocked);
    if (options.outlives_interrupt) sigaddset(&blocked, SIGINT);
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
  });
}

int SignalIn(int status) { return WIFSIGNALED(status) ? WTERMSIG(status) : 0; }
int ShellStatus(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
void AskToEnd(const bp::child& child) { kill(child.id(), SIGTERM); }
#endif

std::filesystem::path Locate(const std::filesystem::path& program) {
  std::filesystem::path found = program.has_parent_path() ? program : bp::search_path(program);
  if (found.empty()) throw Error(ErrorKind::kSystem, "{} is not on the PATH", program.string());
  return found;
}

}  // namespace

struct Subprocess::Child : bp::child {
  using bp::child::child;
};

Subprocess::Subprocess(const std::vector<std::string>& command, const SpawnOptions& options) {
  const std::filesystem::path program = Locate(PathOf(command.front()));
  // As paths, the arguments are in the system's own encoding.
  std::vector<std::filesystem::path::string_type> arguments;
  for (const std::string& argument : std::span(command).subspan(1)) {
    arguments.push_back(PathOf(argument).native());
  }
  // Any child inherits these pipes for as long as they exist, and would keep them from ending.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  bp::pipe in;
  bp::pipe out;
  const auto spawn = [&](auto&&... more) {
    std::error_code code;
    child_ =
        std::make_unique<Child>(bp::exe = program.native(), bp::args = arguments, (bp::std_in < in),
                                (bp::std_out > out), Applying(options), code, more...);
    if (code) throw Error(ErrorKind::kSystem, "cannot run {}: {}", command[0], code.message());
  };
  if (options.shares_errors) {
    spawn();
  } else {
    bp::pipe err;
    spawn(bp::std_err > err);
    errors = {Adopt(err.native_source()), "the errors of " + command[0]};
  }
  input = {Adopt(in.native_sink()), "the input of " + command[0]};
  output = {Adopt(out.native_source()), "the output of " + command[0]};
}

Subprocess::~Subprocess() = default;

int Subprocess::id() const { return static_cast<int>(child_->id()); }

std::optional<int> Subprocess::Poll() {
  if (child_->running()) return {};
  return ShellStatus(child_->native_exit_code());
}

int Subprocess::Wait() {
  child_->wait();
  return ShellStatus(child_->native_exit_code());
}

int Subprocess::signal() const { return SignalIn(child_->native_exit_code()); }

void Subprocess::Terminate() const { AskToEnd(*child_); }

std::optional<std::string> OutputOf(const std::vector<std::string>& command) {
  Finished finished = RunToEnd(command);
  if (finished.status != 0) return {};
  return std::move(finished.output);
}

Finished RunToEnd(const std::vector<std::string>& command, std::string_view input) {
  Subprocess process(command);
  auto errors = std::async(std::launch::async, [&] { return process.errors.ReadToEnd(); });
  process.input.Write(AsBytes(input));
  process.input.Close();
  std::string output = process.output.ReadToEnd();
  return {.status = process.Wait(), .output = std::move(output), .errors = errors.get()};
}

std::string QuoteForShell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::filesystem::path RunningExecutable() { return boost::dll::program_location(); }

}  // namespace warptape::target
