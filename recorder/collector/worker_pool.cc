#include "recorder/collector/worker_pool.h"

#include <algorithm>

namespace warptape::collector {

namespace {

// The program's thread spins while it waits, and the ring's reader is seldom idle. A worker that
// had to share a core with either would hold up the whole ring for a time slice.
unsigned Count() {
  const unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);
  return cores - std::min(cores / 4, 3U);
}

}  // namespace

WorkerPool::WorkerPool() {
  for (unsigned i = 0; i < Count(); ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

std::future<void> WorkerPool::Submit(std::packaged_task<void()> task) {
  std::future<void> done = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  wake_.notify_one();
  return done;
}

void WorkerPool::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace warptape::collector
