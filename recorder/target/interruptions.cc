#include "recorder/target/interruptions.h"

#include <atomic>
#include <csignal>

namespace warptape::target {
namespace {

constexpr int kAttemptsToGiveUp = 3;

std::atomic<int> first_signal;
std::atomic<int> attempts;

void Count(int signal) {
  int none = 0;
  first_signal.compare_exchange_strong(none, signal);
  // Windows needs the handler set again. A fourth signal ends us even in a blocked write.
  std::signal(signal, ++attempts < kAttemptsToGiveUp ? Count : SIG_DFL);
}

// A shell starts a background job with SIGINT ignored, and it should stay so.
void Handle(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
}

}  // namespace

Interruptions::Interruptions() {
  first_signal = attempts = 0;
  for (const int signal : {SIGINT, SIGTERM}) Handle(signal, Count);
}

Interruptions::~Interruptions() {
  for (const int signal : {SIGINT, SIGTERM}) Handle(signal, SIG_DFL);
}

int Interruptions::signal() const { return first_signal; }

std::optional<Flag> Interruptions::flag() const {
  if (attempts == 0) return {};
  if (attempts > 1) return Flag::kKill;
  return first_signal == SIGINT ? Flag::kInterrupt : Flag::kTerminate;
}

bool Interruptions::gave_up() const { return attempts >= kAttemptsToGiveUp; }

}  // namespace warptape::target
