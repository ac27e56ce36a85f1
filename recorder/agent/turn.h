// One stream's turn on a context. A change belongs to one launch only if nothing else ran, so each
// turn's work waits on the GPU for the sweeps of the turn before, and host threads queue here.
#pragma once

#include "recorder/agent/context.h"

namespace warptape::agent {

class Turn {
 public:
  // The stream's context must take turns.
  explicit Turn(Stream& stream);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Stream& stream() const { return stream_; }
  [[nodiscard]] unsigned launches() const { return launches_; }

  // A failure ends the context's recording, and is not thrown.
  void Launch(const SweepArguments& sweep);
  // Starts the clock for the launch that follows. At a `watched` one, the debugger stops.
  void LaunchBoundary(bool watched);

 private:
  // False where the thread with the floor seems to be waiting for this one.
  bool TakeFloor();
  void FenceUnsweptStreams();
  void Launch(const SweepArguments& sweep, Stream& stream, bool boundary);

  Stream& stream_;
  Context& context_;
  const CurrentContext current_;
  std::uint64_t number_ = 0;
  unsigned launches_ = 0;
};

}  // namespace warptape::agent
