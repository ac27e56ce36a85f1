// The threads that compress, shared by the tapes of a recording.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace warptape::collector {

class WorkerPool {
 public:
  WorkerPool();

  std::future<void> Submit(std::packaged_task<void()> task);

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace warptape::collector
