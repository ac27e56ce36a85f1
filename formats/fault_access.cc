#include "formats/fault_access.h"

#include <algorithm>

#include "formats/scan.h"

namespace warptape {
namespace {

using Names = std::initializer_list<std::string_view>;

// "@!P0 LDG.E.64 R2, desc[UR4][R6.64+0x10]"
struct Sass {
  explicit Sass(std::string_view text) {
    const auto take = [&](std::string_view separator) {
      const std::string_view word = text.substr(0, text.find(separator));
      text.remove_prefix(std::min(text.size(), word.size() + separator.size()));
      return word;
    };
    if (text.starts_with('@')) guard = take(" ");
    const std::string_view mnemonic = take(" ");
    operation = mnemonic.substr(0, mnemonic.find('.'));
    modifiers = std::string(mnemonic.substr(operation.size())) + '.';
    operands = text;
    // A result comes first, or after a predicate that is one too.
    result = take(", ");
    if (result.starts_with('P')) result = take(", ");
  }

  [[nodiscard]] bool Is(Names names) const { return std::ranges::count(names, operation) != 0; }
  [[nodiscard]] bool Has(Names names) const {
    return std::ranges::any_of(names, [&](std::string_view name) {
      return modifiers.find(fmt::format(".{}.", name)) != std::string::npos;
    });
  }

  std::string_view guard, operation, operands, result;
  std::string modifiers;
};

// Takes `prefix` and a number from the start of `text`, or neither.
std::optional<std::uint32_t> TakeAfter(std::string_view& text, std::string_view prefix,
                                       int base = 10) {
  std::string_view rest = text;
  const auto number =
      TakePrefix(rest, prefix) ? TakeNumber<std::uint32_t>(rest, base) : std::nullopt;
  if (number) text = rest;
  return number;
}

std::uint32_t AccessSize(const Sass& sass) {
  if (sass.Has({"U8", "S8"})) return 1;
  if (sass.Has({"U16", "S16"})) return 2;
  if (sass.Has({"64", "S64", "F64", "F32x2", "F16x4", "BF16x4"})) return 8;
  if (sass.Has({"128", "F32x4", "F16x8", "BF16x8"})) return 16;
  return sass.Has({"256"}) ? 32 : 4;
}

// At most how many registers it writes. Nothing for one that may jump, or that we do not know.
std::optional<std::uint32_t> ResultWidth(const Sass& sass) {
  if (sass.Is({"STG", "ST", "STS", "STL", "RED", "REDG", "BAR", "NOP", "EXIT", "ISETP", "FSETP",
               "DSETP", "PLOP3", "S2UR", "R2UR", "WARPSYNC", "MEMBAR", "ERRBAR", "DEPBAR"}) ||
      sass.operation.starts_with('U')) {
    return 0;
  }
  if (sass.Is({"LDG", "LD", "LDS", "LDL", "LDC", "LDCU", "ATOM", "ATOMG", "ATOMS"})) {
    return sass.Has({"256"}) ? std::nullopt : std::optional((AccessSize(sass) + 3) / 4);
  }
  if (sass.Is({"MOV",  "IMAD", "IADD3", "IADD",  "VIADD", "LEA",  "LOP3",  "SHF",   "SEL",
               "PRMT", "S2R",  "FADD",  "FMUL",  "FFMA",  "FSEL", "FMNMX", "IMNMX", "VIMNMX",
               "IABS", "I2FP", "HADD2", "HMUL2", "HFMA2", "MUFU", "SHFL"})) {
    return sass.Has({"WIDE", "64", "S64", "U64"}) && !sass.Is({"SHF"}) ? 2 : 1;
  }
  if (sass.Is({"DADD", "DMUL", "DFMA", "CS2R", "I2F", "F2I", "F2F", "FRND"})) return 2;
  return {};
}

}  // namespace

std::optional<std::uint64_t> FaultAccess::AddressIn(ByteView registers, ByteView predicates) const {
  if (std::uint64_t{base} + 2 > registers.size() / 4) return {};
  if (guard && (*guard >= predicates.size() / 4 ||
                (Load<std::uint32_t>(predicates, 4 * *guard) != 0) == guard_negated)) {
    return {};
  }
  return Load<std::uint64_t>(registers, 4 * base) + static_cast<std::uint64_t>(offset);
}

std::optional<FaultAccess> AccessOf(std::span<const std::string> executed) {
  if (executed.empty()) return {};
  const Sass failed(executed.front());
  const std::size_t open = failed.operands.rfind('[');
  if (!failed.Is({"LDG", "LD", "STG", "ST", "ATOM", "ATOMG", "RED", "REDG"}) ||
      !failed.Has({"E"}) || open == std::string_view::npos) {
    return {};
  }
  std::string_view address = failed.operands.substr(open);
  const std::optional<std::uint32_t> base = TakeAfter(address, "[R");
  if (address.starts_with(".64")) address.remove_prefix(3);
  const std::int64_t forward = TakeAfter(address, "+0x", 16).value_or(0);
  const std::int64_t back = TakeAfter(address, "+-0x", 16).value_or(0);
  if (!base || !address.starts_with(']')) return {};
  FaultAccess access{.base = *base,
                     .offset = forward - back,
                     .size = AccessSize(failed),
                     .writes = !failed.Is({"LDG", "LD"}),
                     .guard_negated = failed.guard.starts_with("@!")};
  const std::string_view guard = failed.guard.substr(failed.guard.find_last_of("@!") + 1);
  if (std::string_view rest = guard; !guard.empty()) {
    access.guard = TakeAfter(rest, "P");
    if (!access.guard) return {};
  }

  for (const std::string& text : executed) {
    Sass sass(text);
    const std::optional<std::uint32_t> width = ResultWidth(sass);
    const std::optional<std::uint64_t> result = TakeAfter(sass.result, "R");
    if (!width || (*width != 0 && result && *result < *base + 2ULL && *base < *result + *width) ||
        (access.guard && sass.operands.find(guard) != std::string_view::npos)) {
      return {};
    }
  }
  return access;
}

}  // namespace warptape
