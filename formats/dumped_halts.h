// Turns the grids of a core dump into halts that hold every resident thread.
//
// The dump gives each thread's next instruction, and the GPU runs a few ahead. So that a report
// names the right line, a warp's frames start at the instruction that failed or waits, as does
// the failed thread in Halt.threads. Those in Warp.threads stay as dumped.
#pragma once

#include <map>
#include <memory>

#include "formats/code_image.h"
#include "formats/code_map.h"
#include "formats/core_dump.h"
#include "formats/tape_writer.h"

namespace warptape {

class DumpedHalts {
 public:
  struct Code {
    std::uint32_t module = 0;  // In the dump.
    Bytes image;
    std::unique_ptr<CodeMap> map;
  };
  struct Kernel {
    const Code* code = nullptr;  // Both are null where the dump lacks its code.
    const CodeMap::Function* function = nullptr;
  };

  explicit DumpedHalts(const CoreDump& dump) : dump_(dump) {}

  [[nodiscard]] Kernel KernelOf(const CoreDump::Grid& grid);

  // Sets `warps` and `sharedMemory`, on all cores, and stores their blobs. Defines nothing.
  void WriteWarps(const CoreDump::Grid& grid, TapeWriter& writer, schema::Halt::Builder halt);
  // That, and the origin, the location and the thread that failed or stopped. Gives the kind.
  // With the text of the function that failed, it may also find the very thread and its address.
  schema::Stop::Kind WriteHalt(const CoreDump::Grid& grid, TapeWriter& writer,
                               schema::Halt::Builder halt, std::span<const std::string> sass = {});

 private:
  const Code* Load(std::uint32_t module);

  const CoreDump& dump_;
  std::map<std::uint32_t, Code> code_;
};

// A warp passes a barrier and a few arithmetic instructions before it blocks. Gives that barrier's
// address, or zero.
[[nodiscard]] std::uint64_t BarrierBefore(const CodeMap* code, std::uint64_t address);

// From sm_90 on, the first kibibyte of a block's shared memory is the hardware's.
[[nodiscard]] constexpr std::uint64_t ReservedSharedMemory(std::uint32_t architecture) {
  return architecture >= 90 ? 1024 : 0;
}

}  // namespace warptape
