#include "formats/program_code.h"

#include <algorithm>
#include <array>

#include "formats/elf_file.h"

namespace warptape {
namespace {

constexpr std::uint16_t kCudaMachine = 190;

// The linker puts zeros between them.
std::vector<ByteView> FatbinsIn(ByteView rest) {
  std::vector<ByteView> modules;
  while (rest.size() >= sizeof(FatbinHeader)) {
    const auto header = Load<FatbinHeader>(rest);
    if (header.magic != kFatbinMagic || header.header_size < sizeof header) {
      rest = rest.subspan(8);
      continue;
    }
    const ByteView body = Slice(rest, header.header_size, header.body_size);
    modules.push_back(rest.first(header.header_size + body.size()));
    rest = rest.subspan(std::min(rest.size(), (modules.back().size() + 7) / 8 * 8));
  }
  return modules;
}

}  // namespace

ProgramCode::ProgramCode(const std::filesystem::path& path) {
  File file = File::Open(path);
  const std::string name = file.name();
  std::array<std::byte, 20> start{};
  file.Read(0, std::span(start).first(std::min<std::uint64_t>(start.size(), file.size())));
  const bool is_fatbin = Load<std::uint32_t>(start) == kFatbinMagic;
  if (!is_fatbin && !Elf::Recognises(start)) {
    throw Error(ErrorKind::kNotOurs, "{} is not a 64-bit Linux program, a library or a cubin",
                name);
  }
  try {
    is_host_code = !is_fatbin && Load<std::uint16_t>(start, 18) != kCudaMachine;
    if (!is_host_code) {
      limit::kProgramCode.Check(file.size());
      bytes = file.ReadAll();
      modules = is_fatbin ? FatbinsIn(bytes) : std::vector<ByteView>{bytes};
      return;
    }
    const ElfFile elf(std::move(file));
    const bool is_library = elf.Find(".interp") == nullptr && elf.Find(".gnu.version_r") != nullptr;
    is_statically_linked =
        elf.Find(".text") != nullptr && elf.Find(".interp") == nullptr && !is_library;
    has_host_debug_information =
        elf.Find(".debug_info") != nullptr || elf.Find(".gnu_debuglink") != nullptr;
    if (const ElfSectionHeader* code = elf.Find(".nv_fatbin"))
      bytes = elf.Read(*code, limit::kProgramCode);
    modules = FatbinsIn(bytes);
  } catch (const Error& error) {
    throw error.In(name);
  }
}

}  // namespace warptape
