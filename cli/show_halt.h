// What the debugger saw at a breakpoint, a fault or a hang.
#pragma once

#include <optional>
#include <string>

#include "cli/json.h"
#include "formats/tape.h"

namespace warptape::cli {

// `wanted` is BLOCK:THREAD, each as x[,y[,z]]. Without it, the thread that stopped, if any did.
[[nodiscard]] std::optional<schema::Thread::Reader> ChooseThread(
    const StopView& stop, const std::optional<std::string>& wanted);

void AddHalt(schema::Halt::Reader halt, std::optional<schema::Thread::Reader> thread, Json& json);
void PrintHalt(const Tape& tape, schema::Halt::Reader halt,
               std::optional<schema::Thread::Reader> thread);

}  // namespace warptape::cli
