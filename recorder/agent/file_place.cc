#include "recorder/agent/file_place.h"

#include <link.h>

#include <filesystem>
#include <span>

namespace warptape::agent {

std::string FilePlace::AbsolutePath() const {
  if (name == nullptr) return "";
  std::error_code ignored;
  return *name != '\0' ? std::filesystem::absolute(name, ignored)
                       : std::filesystem::read_symlink("/proc/self/exe", ignored);
}

FilePlace PlaceOf(std::uintptr_t address) {
  // dladdr would also search the file's symbols, one by one.
  const auto search = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    FilePlace& place = *static_cast<FilePlace*>(data);
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD &&
          place.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
        place = {.name = object->dlpi_name, .address = place.address - object->dlpi_addr};
        return 1;
      }
    }
    return 0;
  };
  FilePlace place{.address = address};
  dl_iterate_phdr(search, &place);
  return place;
}

}  // namespace warptape::agent
