#include "recorder/agent/host_stacks.h"

#include <execinfo.h>
#include <link.h>

#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "recorder/agent/link.h"

namespace warptape::agent {
namespace {

// Unwinding costs by the frame. About eight of these are the agent's own.
constexpr int kDepth = 24;

}  // namespace

FilePlace PlaceOf(const void* address) {
  // dladdr would also search the file's symbols, one by one.
  const auto search = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    FilePlace& place = *static_cast<FilePlace*>(data);
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD &&
          place.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
        std::error_code ignored;
        place.address -= object->dlpi_addr;
        place.file = *object->dlpi_name != '\0'
                         ? std::filesystem::absolute(object->dlpi_name, ignored)
                         : std::filesystem::read_symlink("/proc/self/exe", ignored);
        return 1;
      }
    }
    return 0;
  };
  FilePlace place{.address = reinterpret_cast<std::uint64_t>(address)};
  dl_iterate_phdr(search, &place);
  return place;
}

std::uint32_t HostStacks::Here() {
  std::array<void*, kDepth> addresses{};
  const std::span stack(addresses.data(), backtrace(addresses.data(), kDepth));
  const auto next = static_cast<std::uint32_t>(ids_.size() + 1);
  const auto [entry, is_new] = ids_.try_emplace(FingerprintOf(std::as_bytes(stack)), next);
  if (!is_new) return entry->second;

  std::vector<FilePlace> places;
  for (const void* address : stack) places.push_back(PlaceOf(address));
  std::erase_if(
      places, [agent = places.at(0).file](const FilePlace& place) { return place.file == agent; });
  Report report;
  report->initHostStack().setId(next);
  auto frames = report->getHostStack().initFrames(static_cast<unsigned>(places.size()));
  for (unsigned i = 0; i < frames.size(); ++i) {
    frames[i].setFile(places[i].file.c_str());
    frames[i].setAddress(places[i].address);
  }
  link_.Send(report);
  return next;
}

}  // namespace warptape::agent
