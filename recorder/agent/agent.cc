#include "recorder/agent/agent.h"

#include <pthread.h>

#include <cstdlib>

#include "recorder/agent/hook.h"
#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

thread_local bool inside = false;

// A forked child has the parent's state but neither its threads nor its GPU.
void AfterFork() {
  Agent::Get().TurnOff();
  Agent::Get().session()->link.CloseInChild();
}

void AtExit() {
  Agent& agent = Agent::Get();
  agent.Run([&] {
    agent.session()->exiting = true;
    agent.session()->Drain();
  });
}

}  // namespace

Agent& Agent::Get() {
  static auto* const kAgent = new Agent;
  return *kAgent;
}

Session& Agent::Start() {
  if (session_ != nullptr) return *session_;
  session_ = new Session;
  pthread_atfork(nullptr, nullptr, AfterFork);
  // Registered after the driver's and the runtime's own, so it runs while they still work.
  std::atexit(AtExit);
  ranges.ReportOpenOnes();
  return *session_;
}

bool Agent::Enter() {
  if (inside || off_) return false;
  inside = true;
  mutex.lock();
  return true;
}

void Agent::Leave() {
  mutex.unlock();
  inside = false;
}

void Agent::Fail(const char* reason) {
  if (!off_.exchange(true) && session_ != nullptr) session_->Abandon(reason);
}

std::uint32_t ThreadNumber() {
  static std::atomic<std::uint32_t> count = 0;
  thread_local const std::uint32_t kNumber = ++count;
  return kNumber;
}

CUresult Call::operator()() {
  if (!result_) result_ = Unlocked(original_);
  return *result_;
}

CUresult Call::Intercept(Borrowed<void> handler) {
  Agent::Get().Run(handler);
  return result_ ? *result_ : original_();
}

}  // namespace warptape::agent
