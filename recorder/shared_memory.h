// Memory that two processes map. It has no name, so nothing is left behind when both are killed.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <utility>

#include "formats/error.h"
#include "recorder/descriptor.h"

namespace warptape {

// Holds one `T`, which starts as zeros.
template <typename T>
class SharedMemory {
 public:
  SharedMemory() : SharedMemory(Create()) {}
  explicit SharedMemory(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
    void* address = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                         descriptor_.get(), 0);
    if (address == MAP_FAILED) throw SystemError("cannot map shared memory");
    madvise(address, sizeof(T), MADV_DONTFORK);
    madvise(address, sizeof(T), MADV_DONTDUMP);
    memory_.reset(static_cast<T*>(address));
  }

  T* operator->() const { return memory_.get(); }
  T& operator*() const { return *memory_; }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  struct Unmap {
    void operator()(T* address) const { munmap(address, sizeof(T)); }
  };

  static Descriptor Create() {
    Descriptor descriptor(memfd_create("warptape", MFD_CLOEXEC), "create shared memory");
    if (ftruncate(descriptor.get(), sizeof(T)) != 0) throw SystemError("cannot size shared memory");
    return descriptor;
  }

  Descriptor descriptor_;
  std::unique_ptr<T, Unmap> memory_;
};

// For fields that another process or the GPU uses at the same time.
template <typename T>
T Acquire(T& field) {
  return std::atomic_ref(field).load(std::memory_order_acquire);
}
template <typename T>
void Release(T& field, std::type_identity_t<T> value) {
  std::atomic_ref(field).store(value, std::memory_order_release);
}

}  // namespace warptape
