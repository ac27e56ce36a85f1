#include "recorder/agent/crash_watch.h"

#include <execinfo.h>

#include <csignal>
#include <cstring>
#include <ctime>

#include "recorder/agent/file_place.h"
#include "recorder/shared_memory.h"

namespace warptape::agent {
namespace {

// The handler's own, and the C library's that returns from it.
constexpr int kOwnFrames = 2;
constexpr int kLongestWaitInMilliseconds = 10'000;

CrashNote* shared_note = nullptr;
pid_t owner = 0;  // A forked child does not have the note.
std::atomic_flag taken;

void OnSignal(int number, siginfo_t* info, void* /*context*/) {
  if (getpid() == owner) {
    CrashNote& note = *shared_note;
    if (!taken.test_and_set()) {
      std::array<void*, kOwnFrames + std::tuple_size_v<decltype(note.frames)>> addresses{};
      const int depth = backtrace(addresses.data(), addresses.size());
      for (int i = kOwnFrames; i < depth; ++i) {
        const FilePlace place =
            PlaceOf(reinterpret_cast<std::uintptr_t>(addresses[i]) + (i == kOwnFrames ? 1 : 0));
        CrashNote::Frame& frame = note.frames[note.depth++];
        frame.address = place.address;
        if (place.name != nullptr)
          std::strncpy(frame.file.data(), place.name, frame.file.size() - 1);
      }
      Release(note.signal, number);
    }
    constexpr timespec kMillisecond{.tv_nsec = 1'000'000};
    for (int i = 0; i < kLongestWaitInMilliseconds && Acquire(note.was_read) == 0; ++i) {
      nanosleep(&kMillisecond, nullptr);
    }
  }
  // An instruction that failed fails again, so a core file shows the program and not this.
  signal(number, SIG_DFL);
  if (info == nullptr || info->si_code <= 0) raise(number);
}

}  // namespace

void WatchForCrashes(CrashNote& note) {
  shared_note = &note;
  owner = getpid();
  void* first_use = nullptr;
  backtrace(&first_use, 1);  // It loads the unwinder, which a handler must not.
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace warptape::agent
