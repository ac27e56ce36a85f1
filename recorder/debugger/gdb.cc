#include "recorder/debugger/gdb.h"

#include <utility>

#include "formats/error.h"

namespace warptape::debugger {

MiValue Gdb::Try(const std::string& command) {
  transport_->WriteLine(fmt::format("{}{}", ++token_, command));
  for (;;) {
    std::optional<MiRecord> record = Next(/*patient=*/false);
    if (record && record->token == token_) return std::move(record->value);
  }
}

MiValue Gdb::Run(const std::string& command) {
  MiValue result = Try(command);
  if (result.name == "error") throw Error(ErrorKind::kSystem, "cuda-gdb: {}", result["msg"].text);
  return result;
}

MiValue Gdb::WaitForStop(bool patient) {
  while (!stop_) {
    // A command that has answered "running" can still fail.
    const std::optional<MiRecord> record = Next(patient);
    if (record && record->value.name == "error") {
      throw Error(ErrorKind::kSystem, "cuda-gdb: {}", record->value["msg"].text);
    }
  }
  return *std::exchange(stop_, std::nullopt);
}

// Returns only results, and keeps the rest.
std::optional<MiRecord> Gdb::Next(bool patient) {
  std::optional<MiRecord> record = ParseMiLine(transport_->ReadLine(patient));
  if (!record || record->kind == '^') return record;
  if (record->kind == '*' && record->value.name == "stopped") stop_ = record->value;
  if (record->kind == '=' && on_notification) on_notification(record->value);
  return {};
}

}  // namespace warptape::debugger
