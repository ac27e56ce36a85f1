#include "recorder/debugger/gdb.h"

#include <utility>

#include "formats/error.h"
#include "recorder/debugger/reminder.h"

namespace warptape::debugger {
namespace {

// A program can run for days between two commands, and a user's command can print without end.
constexpr std::size_t kMostText = std::size_t{1} << 20;

Error Refusal(const MiValue& result) {
  return {ErrorKind::kSystem, "cuda-gdb: {}", result["msg"].text};
}

}  // namespace

void Gdb::Configure() {
  // Not every version has every one of these. A cached or extrapolated value may be wrong, and
  // gdb does not always say that it gave one. Code that is not loaded yet has its symbols at low
  // addresses, where they would label pointers to shared memory.
  for (const char* setting :
       {"confirm off", "auto-load off", "debuginfod enabled off", "print thread-events off",
        "print repeats unlimited", "print elements 1000", "print symbol off",
        "max-value-size unlimited", "width unlimited", "cuda api_failures ignore",
        "cuda driver_logs off", "cuda value_extrapolation off", "cuda ptx_cache off"}) {
    Try(fmt::format("-gdb-set {}", setting));
  }
}

void Gdb::Attach(pid_t process) {
  Configure();
  // -target-attach answers before it has finished, and cuda-gdb 13.0 then crashes. Under `with`,
  // the command lasts until the process has stopped. It has no answer where that is without CUDA.
  transport_->WriteLine(fmt::format(
      R"({}-interpreter-exec console "with confirm off -- attach {}")", ++token_, process));
  WaitForStop();
  Console(fmt::format("handle SIGINT {} stop pass", Reminder::kSignal));
}

MiValue Gdb::Try(const std::string& command) {
  printed_.clear();
  complaints_.clear();
  transport_->WriteLine(fmt::format("{}{}", ++token_, command));
  for (;;) {
    std::optional<MiRecord> record = Next({});
    if (record && record->token == token_) return std::move(record->value);
  }
}

MiValue Gdb::Run(const std::string& command) {
  MiValue result = Try(command);
  if (result.name == "error") throw Refusal(result);
  return result;
}

MiValue Gdb::Console(const std::string& command) {
  return Try("-interpreter-exec console " + MiQuote(command));
}

std::optional<std::string> Gdb::Evaluate(const std::string& expression) {
  const MiValue result = Try("-data-evaluate-expression " + MiQuote(expression));
  if (result.name != "done") return {};
  return result["value"].text;
}

MiValue Gdb::WaitForStop(const Wait& wait) {
  while (!stop_) {
    // A command that has answered "running" can still fail.
    const std::optional<MiRecord> record = Next(wait);
    if (record && record->value.name == "error") throw Refusal(record->value);
  }
  return *std::exchange(stop_, std::nullopt);
}

// Returns only results, and keeps the rest.
std::optional<MiRecord> Gdb::Next(const Wait& wait) {
  std::optional<MiRecord> record = ParseMiLine(transport_->ReadLine(wait));
  if (!record || record->kind == '^') return record;
  if (record->kind == '*' && record->value.name == "stopped") stop_ = record->value;
  std::string& text = record->kind == '~' ? printed_ : complaints_;
  if (text.size() < kMostText) text += record->value.text;
  return {};
}

}  // namespace warptape::debugger
