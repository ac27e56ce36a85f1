#include "recorder/collector/chunk_queue.h"

#include <chrono>
#include <utility>

namespace warptape::collector {

bool ChunkQueue::Add(const NamedChunk& chunk) {
  // Large enough to spread the cost of a write, and small enough to stay in a core's cache.
  constexpr std::size_t kBatchSize = 8;
  if (scratch_ != nullptr ? scratch_->Claim(chunk) : writer_.Claim(chunk.fingerprint)) {
    batch_.push_back(chunk);
    (scratch_ != nullptr ? diverted_bytes_ : bytes_) += chunk.bytes.size();
  }
  return batch_.size() == kBatchSize;
}

std::uint64_t ChunkQueue::Mark() {
  if (!batch_.empty()) {
    running_.push_back(workers_.Submit(std::packaged_task<void()>(
        [&writer = writer_, scratch = scratch_, batch = std::exchange(batch_, {})] {
          scratch != nullptr ? scratch->Store(batch) : writer.Store(batch);
        })));
  }
  return written_ + running_.size();
}

bool ChunkQueue::IsWritten(std::uint64_t mark) {
  while (written_ < mark &&
         running_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    std::future<void> done = std::move(running_.front());
    running_.pop_front();
    done.get();
    ++written_;
  }
  return written_ >= mark;
}

void ChunkQueue::DivertTo(ScratchFile& scratch) {
  Mark();
  scratch_ = &scratch;
}

void ChunkQueue::Abandon() {
  for (const std::future<void>& batch : running_) batch.wait();
}

}  // namespace warptape::collector
