// Keeps what the program loaded, by every handle that came from it, until a launch needs it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "formats/bytes.h"

namespace warptape::agent {

struct ModuleImage {
  ByteView bytes;
  Bytes copy;  // Holds `bytes`, unless the program promised to keep its own.
  std::string origin;
  std::uint32_t id = 0;  // Once the collector has it.
};

class ModuleImages {
 public:
  void Load(const void* handle, const void* image, bool preserved);
  void LoadFile(const void* handle, const char* path);
  // For a module or kernel that was got from a library.
  void Derive(const void* handle, const void* from);
  void Unload(const void* handle);

  // Null for a handle that the agent never saw.
  [[nodiscard]] std::shared_ptr<ModuleImage> Find(const void* handle) const;

 private:
  std::unordered_map<const void*, std::shared_ptr<ModuleImage>> images_;
};

}  // namespace warptape::agent
