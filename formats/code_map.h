// Where a cubin's instructions came from: their functions, source lines, inlined calls and PTX.
//
// Everything is found by address. A function that the driver has placed, as in a core dump, has its
// real one. Any other gets one that no GPU uses, so that both kinds take the same path.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/elf.h"
#include "formats/line_table.h"

namespace warptape {

// Of every GPU from sm_70 on.
inline constexpr std::uint32_t kInstructionSize = 16;

struct SourceFrame {
  std::string function;
  std::string_view file;  // Empty without a line table.
  std::uint32_t line = 0;
  bool inlined = false;
};

// Safe to use from many threads. Debug information is read when first needed; where it is damaged,
// there are no lines.
class CodeMap {
 public:
  struct Function {
    std::string_view name;  // Mangled.
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint32_t symbol = 0;
    std::uint32_t section = 0;
  };

  // `cubin` must outlive this. Throws kDamaged, or kNotOurs for PTX.
  explicit CodeMap(ByteView cubin);
  CodeMap(const CodeMap&) = delete;
  CodeMap& operator=(const CodeMap&) = delete;
  ~CodeMap();

  [[nodiscard]] ByteView bytes() const { return bytes_; }
  [[nodiscard]] const Elf& elf() const { return elf_; }
  [[nodiscard]] const std::vector<Elf::Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] bool has_lines() const { return !elf_.Contents(".debug_line").empty(); }

  // One for each section of code, by address. In optimised code a kernel's section also holds
  // copies of the functions that it calls; only `Find` and `FramesAt` tell those apart.
  [[nodiscard]] std::span<const Function> functions() const { return functions_; }
  // Both give null where there is none.
  [[nodiscard]] const Function* Holding(std::uint64_t address) const;
  [[nodiscard]] const Function* Find(std::string_view symbol) const;
  // That function, then those in other sections that it can call.
  [[nodiscard]] std::vector<const Function*> WithCallees(const Function& function) const;

  [[nodiscard]] const LineTable& lines() const;
  // Innermost first; the last is the real function. Empty outside every function.
  [[nodiscard]] std::vector<SourceFrame> FramesAt(std::uint64_t address) const;
  // The files that a function's code came from.
  [[nodiscard]] std::vector<const SourceFile*> FilesOf(const Function& function) const;

  // The PTX that -lineinfo and -G embed, of the unit that a function was compiled in; or nothing.
  [[nodiscard]] std::string PtxOf(const Function& function) const;
  [[nodiscard]] std::uint32_t PtxLineAt(std::uint64_t address) const;

  // A debug section, with the addresses that its functions have here.
  [[nodiscard]] Bytes Relocated(std::string_view section) const;

 private:
  struct InlinedCall;

  [[nodiscard]] const LineTable& ptx_lines() const;
  [[nodiscard]] const std::vector<InlinedCall>& inlined_calls() const;

  const ByteView bytes_;
  const Elf elf_{bytes_};
  const std::vector<Elf::Symbol> symbols_ = elf_.Symbols();
  // For each section, what to add to its symbols' values.
  std::vector<std::uint64_t> bases_;
  std::vector<Function> functions_;
  std::vector<Function> copies_;
  std::unordered_map<std::string_view, const Function*> by_name_;
  std::vector<const Function*> in_section_;

  mutable std::once_flag lines_read_, ptx_lines_read_, inlined_calls_read_;
  mutable LineTable lines_, ptx_lines_;
  mutable std::vector<InlinedCall> inlined_calls_;
};

}  // namespace warptape
