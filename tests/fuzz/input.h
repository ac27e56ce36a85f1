// What the fuzz targets share. Each may throw what `Attempt` catches, and nothing else.
#pragma once

#include <kj/exception.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "formats/bytes.h"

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

// Cap'n Proto finds a pointer of the wrong type only when it is used.
template <typename Read>
void Attempt(const Read& read) {
  try {
    read();
  } catch (const Error&) {
    return;
  } catch (const kj::Exception&) {
    return;
  }
}

template <typename Parse>
int Fuzz(const std::uint8_t* data, std::size_t size, const Parse& parse) {
  Attempt([&] { parse(std::as_bytes(std::span(data, size))); });
  return 0;
}

}  // namespace warptape::testing
