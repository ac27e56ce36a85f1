#include "formats/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "formats/portable_errors.h"

namespace warptape {

void ParallelFor(std::size_t count, std::size_t grain,
                 const std::function<void(std::size_t)>& task) {
  static const std::size_t kCores = std::max(1U, std::thread::hardware_concurrency());
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::size_t failed = count;
  const auto work = [&] {
    std::size_t i = 0;
    try {
      WithPortableErrors([&] {
        while ((i = next.fetch_add(grain)) < count) {
          for (const std::size_t end = std::min(count, i + grain); i < end; ++i) task(i);
        }
      });
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (i < failed) {
        failed = i;
        failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 1; i < kCores && i * grain < count; ++i) threads.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warptape
