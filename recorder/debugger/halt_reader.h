// Asks cuda-gdb about the GPU thread that has stopped.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/record.h"
#include "recorder/debugger/gdb.h"

namespace warptape::debugger {

// `stop` is the record that announced it. gdb lists every register that the hardware could have,
// so `registers` says how many the kernel uses.
void ReadThread(Gdb& gdb, const MiValue& stop, std::uint32_t registers,
                schema::Thread::Builder out);

// Of that thread's block. Nothing where gdb refuses.
[[nodiscard]] std::optional<Bytes> ReadSharedMemory(Gdb& gdb, std::uint64_t address,
                                                    std::uint64_t size);

}  // namespace warptape::debugger
