// What the fuzz targets share. Each may throw Error, and nothing else.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "formats/bytes.h"
#include "formats/portable_errors.h"

namespace warptape::testing {

// A file in memory with those bytes, until the next call.
inline std::filesystem::path AsFile(ByteView bytes) {
  static const int kFile = memfd_create("input", 0);
  if (ftruncate(kFile, 0) != 0 ||
      pwrite(kFile, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    std::abort();
  }
  return fmt::format("/proc/self/fd/{}", kFile);
}

template <typename Read>
void Attempt(const Read& read) {
  try {
    WithPortableErrors(read);
  } catch (const Error&) {
    return;
  }
}

template <typename Parse>
int Fuzz(const std::uint8_t* data, std::size_t size, const Parse& parse) {
  Attempt([&] { parse(std::as_bytes(std::span(data, size))); });
  return 0;
}

}  // namespace warptape::testing
