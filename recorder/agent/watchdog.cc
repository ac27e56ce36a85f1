#include "recorder/agent/watchdog.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "recorder/agent/agent.h"

namespace warptape::agent {

void WatchedRing::NoteWait(std::uint64_t sweep) {
  const std::scoped_lock lock(mutex_);
  waits_.push_back(sweep);
}

bool WatchedRing::IsMoving(std::uint64_t& seen) const {
  const std::uint64_t completed = Acquire(ring->completed);
  return std::exchange(seen, completed) != completed ||
         Acquire(ring->started) != Acquire(ring->ended);
}

void WatchedRing::Tick() {
  // A sweep that ends later lowers the value again, so it is raised at every tick.
  if (release_all) return Release(ring->turn, std::uint64_t{1} << 62);

  const std::scoped_lock lock(mutex_);
  while (!waits_.empty() && waits_.front() <= Acquire(ring->completed)) waits_.pop_front();
  const auto blocked = std::ranges::upper_bound(waits_, Acquire(ring->turn));
  const bool stuck = !IsMoving(seen_) && (blocked != waits_.end() || waiting_threads > 0);
  idle_ticks_ = stuck ? idle_ticks_ + 1 : 0;
  if (idle_ticks_ < patience_) return;

  idle_ticks_ = 0;
  patience_ = std::max(patience_ / 2, 2);
  if (blocked == waits_.end()) {
    ++stalls;
    return;
  }
  Release(ring->released, std::max(*blocked, Acquire(ring->released)));
  Release(ring->turn, *blocked);
}

Watchdog::Watchdog(const Link& link) : link_(link) {
  // The program's signals must keep going to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([this] { Watch(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

std::shared_ptr<WatchedRing> Watchdog::NewRing() {
  const std::scoped_lock lock(mutex_);
  return rings_.emplace_back(std::make_shared<WatchedRing>());
}

void Watchdog::ReleaseAll() {
  const std::scoped_lock lock(mutex_);
  for (const auto& watched : rings_) watched->release_all = true;
}

void Watchdog::Watch() {
  pthread_setname_np(pthread_self(), "warptape");
  for (;;) {
    const bool broken = link_.IsBroken(WatchedRing::kTick.count());
    if (broken) {
      Agent::Get().TurnOff();
      std::this_thread::sleep_for(WatchedRing::kTick);
    }
    const std::scoped_lock lock(mutex_);
    std::erase_if(rings_, [](const auto& watched) { return watched.use_count() == 1; });
    for (const auto& watched : rings_) {
      if (broken) {
        Release(watched->ring->abandoned, 1);
        watched->release_all = true;
      }
      watched->Tick();
    }
  }
}

}  // namespace warptape::agent
