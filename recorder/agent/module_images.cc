#include "recorder/agent/module_images.h"

#include <elf.h>

#include <algorithm>

#include "formats/fatbin.h"
#include "formats/file.h"
#include "recorder/agent/file_place.h"

namespace warptape::agent {
namespace {

// What nvcc puts in a program around each fat binary.
struct FatbinWrapper {
  static constexpr std::uint32_t kMagic = 0x466243B1;
  std::uint32_t magic;
  std::uint32_t version;
  const std::byte* fatbin;
};

template <typename T>
T At(const std::byte* bytes, std::size_t offset = 0) {
  return Load<T>({bytes + offset, sizeof(T)});
}

std::size_t ElfSize(const std::byte* image) {
  const auto header = At<Elf64_Ehdr>(image);
  const std::size_t sections =
      header.e_shnum != 0 ? header.e_shnum : At<Elf64_Shdr>(image, header.e_shoff).sh_size;
  return std::max(header.e_shoff + (sections * header.e_shentsize),
                  header.e_phoff + (std::size_t{header.e_phnum} * header.e_phentsize));
}

// The driver's calls take no size. It has accepted the image by now, so its headers are sound.
ByteView Measure(const void* loaded) {
  const auto* image = static_cast<const std::byte*>(loaded);
  if (At<std::uint32_t>(image) == FatbinWrapper::kMagic) image = At<FatbinWrapper>(image).fatbin;
  if (At<std::uint32_t>(image) == kFatbinMagic) {
    const auto header = At<FatbinHeader>(image);
    return {image, header.header_size + header.body_size};
  }
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0) return {image, ElfSize(image)};
  return AsBytes(std::string_view(reinterpret_cast<const char*>(image)));
}

}  // namespace

void ModuleImages::Load(const void* handle, const void* image, bool preserved) {
  auto kept = std::make_shared<ModuleImage>();
  kept->bytes = Measure(image);
  kept->origin = PlaceOf(reinterpret_cast<std::uintptr_t>(kept->bytes.data())).AbsolutePath();
  if (!preserved) kept->bytes = kept->copy = Bytes(kept->bytes.begin(), kept->bytes.end());
  images_[handle] = std::move(kept);
}

void ModuleImages::LoadFile(const void* handle, const char* path) {
  auto kept = std::make_shared<ModuleImage>();
  kept->bytes = kept->copy = File::Open(path).ReadAll();
  kept->origin = path;
  images_[handle] = std::move(kept);
}

void ModuleImages::Derive(const void* handle, const void* from) { images_[handle] = Find(from); }

void ModuleImages::Unload(const void* handle) {
  const std::shared_ptr<ModuleImage> image = Find(handle);
  std::erase_if(images_, [&](const auto& entry) { return entry.second == image; });
}

std::shared_ptr<ModuleImage> ModuleImages::Find(const void* handle) const {
  const auto found = images_.find(handle);
  return found == images_.end() ? nullptr : found->second;
}

}  // namespace warptape::agent
