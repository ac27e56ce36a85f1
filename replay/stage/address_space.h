// Puts device memory at the recorded addresses, so that stored pointers and tensor maps hold.
#pragma once

#include <sys/personality.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "replay/stage/device.h"

namespace warptape::replay {

// Widens each span to whole units, and joins those that touch. Sorted.
inline std::vector<Span> Cover(std::vector<Span> spans, std::uint64_t unit) {
  std::ranges::sort(spans);
  std::vector<Span> covers;
  for (const Span& span : spans) {
    const std::uint64_t begin = span.address / unit * unit;
    const std::uint64_t end = (span.end() + unit - 1) / unit * unit;
    if (covers.empty() || begin > covers.back().end()) covers.push_back({.address = begin});
    covers.back().size = std::max(covers.back().end(), end) - covers.back().address;
  }
  return covers;
}

class AddressSpace {
 public:
  struct Mapping {
    std::uint64_t size = 0;
    CUmemGenericAllocationHandle handle = 0;  // It can be exported as a file descriptor.
    std::size_t users = 0;
  };

  // Opens the GPU, and reserves all that may be mapped later. There must be no context yet.
  // Where this process has something at one of those addresses, it is started afresh.
  AddressSpace(const Gpu& gpu, const std::vector<Span>& wanted) {
    // Before the context takes its share. Fencing the ranges off with mmap was rejected: the driver
    // goes on avoiding whatever was mapped when it started.
    properties_.location.id = FindGpu(gpu);
    // The driver reserves only in steps of 32 MiB.
    for (const Span& range : Cover(wanted, std::uint64_t{32} << 20)) {
      CUdeviceptr reserved = 0;
      // The driver treats the address as a hint and reports success wherever it lands.
      CU(cuMemAddressReserve)(&reserved, range.size, 0, range.address, 0);
      if (reserved != range.address) StartAfresh(range);
    }
    EnterContext(properties_.location.id);
    if (AttributeOf(properties_.location.id,
                    CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) != 0) {
      properties_.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    }
    CU_CHECK(cuMemGetAllocationGranularity, &page_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  }

  // Only pages that hold a buffer are mapped, so a stray access faults as it did in the program.
  void Add(const std::vector<Span>& buffers) {
    for (const Span& pages : Cover(buffers, page_)) {
      std::uint64_t next = pages.address;
      for (auto old = FirstEndingAfter(next); old != mappings_.end() && old->first < pages.end();
           ++old) {
        if (next < old->first) Map({next, old->first - next});
        next = old->first + old->second.size;
      }
      if (next < pages.end()) Map({next, pages.end() - next});
    }
    for (const Span& buffer : buffers) {
      for (auto next = FirstEndingAfter(buffer.address);
           next != mappings_.end() && next->first < buffer.end(); ++next) {
        ++next->second.users;
      }
    }
  }

  void Remove(const Span& buffer) {
    auto next = FirstEndingAfter(buffer.address);
    while (next != mappings_.end() && next->first < buffer.end()) {
      if (--next->second.users != 0) {
        ++next;
        continue;
      }
      CU_CHECK(cuMemUnmap, next->first, next->second.size);
      CU_CHECK(cuMemRelease, next->second.handle);
      next = mappings_.erase(next);
    }
  }

  [[nodiscard]] bool IsMapped(std::uint64_t address) const {
    const auto after = mappings_.upper_bound(address);
    if (after == mappings_.begin()) return false;
    const auto& [start, mapping] = *std::prev(after);
    return address - start < mapping.size;
  }
  // By address.
  [[nodiscard]] const std::map<std::uint64_t, Mapping>& mappings() const { return mappings_; }

 private:
  // Each start of a process puts its libraries and its stack somewhere else.
  [[noreturn]] static void StartAfresh(const Span& taken) {
    if (std::getenv(kRestartVariable) != nullptr) _exit(kExitToRestart);
    constexpr const char* kVariable = "WARPTAPE_REPLAY_ATTEMPTS";
    const char* earlier = std::getenv(kVariable);
    const std::string attempts = std::string(earlier != nullptr ? earlier : "") + '.';
    if (attempts.size() < kMostStarts) {
      std::ifstream file("/proc/self/cmdline");
      std::vector<std::string> words;
      for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
      std::vector<char*> pointers(words.size() + 1);
      std::ranges::transform(words, pointers.begin(),
                             [](std::string& word) { return word.data(); });
      setenv(kVariable, attempts.c_str(), 1);
      personality(personality(0xffffffff) & ~ADDR_NO_RANDOMIZE);
      execv("/proc/self/exe", pointers.data());
    }
    std::ostringstream text;
    text << "it needs the addresses from 0x" << std::hex << taken.address << " to 0x" << taken.end()
         << ", some of which are taken on this machine";
    Refuse(text.str());
  }

  std::map<std::uint64_t, Mapping>::iterator FirstEndingAfter(std::uint64_t address) {
    const auto after = mappings_.upper_bound(address);
    return IsMapped(address) ? std::prev(after) : after;
  }

  void Map(const Span& pages) {
    Mapping mapping{.size = pages.size};
    const CUresult result = CU(cuMemCreate)(&mapping.handle, pages.size, &properties_, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      std::size_t spare = 0;
      std::size_t total = 0;
      CU(cuMemGetInfo)(&spare, &total);
      Refuse("the GPU has too little memory: " + std::to_string(spare >> 20) +
             " MiB are free, and it needs at least " + std::to_string(pages.size >> 20) + " more");
    }
    CheckDriver(result, "cuMemCreate");
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CU_CHECK(cuMemMap, pages.address, pages.size, 0, mapping.handle, 0);
    CU_CHECK(cuMemSetAccess, pages.address, pages.size, &access, 1);
    mappings_[pages.address] = mapping;
  }

  CUmemAllocationProp properties_{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
  std::size_t page_ = 0;
  std::map<std::uint64_t, Mapping> mappings_;
};

}  // namespace warptape::replay
