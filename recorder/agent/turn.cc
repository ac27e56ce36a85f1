#include "recorder/agent/turn.h"

#include "recorder/agent/agent.h"

namespace warptape::agent {

Turn::Turn(Stream& stream)
    : stream_(stream), context_(*stream.context), current_(context_.handle()) {
  if (!TakeFloor()) {
    Release(context_.watched_->ring->released, context_.sweeper().planned());
    return;
  }
  FenceUnsweptStreams();
  context_.WaitForSweeps(stream_);
}

Turn::~Turn() {
  if (context_.floor_ != number_) return;
  context_.floor_ = 0;
  if (context_.watched_ && context_.watched_->waiting_threads > 0)
    context_.floor_free_.notify_one();
}

void Turn::Launch(const SweepArguments& sweep) { Launch(sweep, stream_, false); }

void Turn::LaunchBoundary(bool watched) {
  Launch(context_.sweeper().Plan(SweepMode::kChanges), stream_, watched);
}

bool Turn::TakeFloor() {
  WatchedRing& watched = *context_.watched_;
  if (context_.floor_ != 0) {
    const std::uint64_t stalls = watched.stalls;
    ++watched.waiting_threads;
    while (context_.floor_ != 0 && watched.stalls == stalls && !watched.release_all) {
      context_.floor_free_.wait_for(Agent::Get().mutex, WatchedRing::kTick);
    }
    --watched.waiting_threads;
  }
  number_ = ++context_.turns_;
  return std::exchange(context_.floor_, number_) == 0;
}

// Work outside the chosen launches takes no turns, so each stream that had some gets an empty one.
void Turn::FenceUnsweptStreams() {
  Stream legacy{.handle = CU_STREAM_LEGACY, .context = &context_};
  context_.unswept_streams.erase(stream_.id);
  while (!context_.unswept_streams.empty()) {
    Stream* other = context_.unswept_streams.extract(context_.unswept_streams.begin()).mapped();
    // Another thread's default stream has no handle here, but the legacy stream waits for it.
    if (other->handle == CU_STREAM_PER_THREAD) other = &legacy;
    if (IsCapturing(other->handle)) continue;
    context_.WaitForSweeps(*other);
    Launch(context_.sweeper().Plan(SweepMode::kChanges), *other, false);
  }
}

void Turn::Launch(const SweepArguments& sweep, Stream& stream, bool boundary) {
  if (!context_.takes_turns()) return;
  stream.waited_for = sweep.number;
  ++launches_;
  const Sweeper& sweeper = context_.sweeper();
  const CUresult result = Unlocked([&, handle = stream.handle] {
    return boundary ? sweeper.LaunchBoundary(sweep, handle) : sweeper.Launch(sweep, handle);
  });
  if (result != CUDA_SUCCESS) context_.Fail(result);
}

}  // namespace warptape::agent
