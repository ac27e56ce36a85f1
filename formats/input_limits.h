// The most that an input may claim. Each limit is checked before any memory is taken for the claim.
// docs/format.md has the same table, in the same order.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/error.h"

namespace warptape {

struct InputLimit {
  std::uint64_t most;
  std::string_view what;

  // Throws kTooLarge.
  void Check(std::uint64_t claimed, std::string_view file = {}) const {
    if (claimed <= most) return;
    throw Error(ErrorKind::kTooLarge, "there are {} {}, and the limit is {}", claimed, what, most)
        .In(file);
  }
};

namespace limit {

// Tapes, and the files of an archive.
inline constexpr InputLimit kFrame{1 << 29, "bytes in one frame as it is stored"};
inline constexpr InputLimit kFrameRecords{1 << 28, "bytes of records in one frame"};
inline constexpr InputLimit kRecords{1 << 22, "records in one frame"};
inline constexpr InputLimit kRecordDepth{64, "levels in one record"};
inline constexpr InputLimit kDefinitions{1 << 29, "bytes of definitions"};
inline constexpr InputLimit kOperations{4'000'000'000, "operations or stops"};
inline constexpr InputLimit kBuffer{1ULL << 47, "bytes in one buffer"};
inline constexpr InputLimit kLiveBuffers{1 << 29, "bytes of descriptions of live buffers"};
inline constexpr InputLimit kWrittenRanges{1 << 23, "written ranges in one key frame"};
inline constexpr InputLimit kStoredFile{1 << 29, "bytes in one module or other stored file"};
inline constexpr InputLimit kSourceFile{1 << 24, "bytes in one source file"};

// Programs and cubins.
inline constexpr InputLimit kProgramCode{1ULL << 33, "bytes of GPU code in one program"};
inline constexpr InputLimit kSections{1 << 23, "sections in one ELF file"};
inline constexpr InputLimit kSectionNames{1 << 26, "bytes of section names in one program"};
inline constexpr InputLimit kSymbols{1 << 23, "symbols in one ELF file"};
inline constexpr InputLimit kLineRows{1 << 23, "rows in one line table"};
inline constexpr InputLimit kPath{1 << 12, "bytes in one path of a line table"};
inline constexpr InputLimit kPaths{1 << 27, "bytes of paths in one line table"};
inline constexpr InputLimit kDebugEntries{1 << 21, "entries of debug information"};

// Core dumps and .npy files.
inline constexpr InputLimit kImportedMemory{1ULL << 39, "bytes of memory to import"};
inline constexpr InputLimit kDevices{1 << 10, "GPUs"};
inline constexpr InputLimit kDumpEntries{1 << 18, "modules, grids, blocks or warps"};
inline constexpr InputLimit kRunningGrids{1 << 12, "running kernels"};
inline constexpr InputLimit kLanes{32, "lanes in one warp"};
inline constexpr InputLimit kRegisters{1 << 12, "bytes of registers in one section"};
inline constexpr InputLimit kThreadMemory{1 << 21, "bytes of local memory, calls or arguments"};
inline constexpr InputLimit kDumpSection{1 << 25, "bytes in one table or block's shared memory"};
inline constexpr InputLimit kStackNames{3 << 26, "bytes of names in one kernel's stacks"};
inline constexpr InputLimit kNpyHeader{65'535, "bytes in a .npy header"};
inline constexpr InputLimit kAxes{64, "axes in one array"};

// The debug adapter's messages.
inline constexpr InputLimit kMessageHeader{1 << 10, "bytes in a message's header"};
inline constexpr InputLimit kMessage{1 << 24, "bytes in one message"};
inline constexpr InputLimit kMessageValues{1 << 14, "values in one message"};
inline constexpr InputLimit kMessageDepth{100, "levels in one message"};

}  // namespace limit
}  // namespace warptape
