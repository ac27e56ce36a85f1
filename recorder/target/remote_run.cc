#include "recorder/target/remote_run.h"

#include <atomic>
#include <optional>
#include <thread>

#include "recorder/target/bundle.h"
#include "recorder/target/downstream.h"
#include "recorder/target/launch.h"
#include "recorder/target/login.h"

namespace warptape::target {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

constexpr seconds kLongestPause(30);

class RemoteRun {
 public:
  RemoteRun(const RemoteRequest& request, const Interruptions& interruptions, Observer& observer)
      : request_(request), observer_(observer), interruptions_(interruptions) {}

  Outcome Run() try { return ConnectUntilDone(); } catch (const std::exception& error) {
    if (!may_be_running_ || !request_.log.empty()) throw;
    throw Error(ErrorKind::kSystem,
                "{}\nThe run is safe on {}. To collect it, repeat this command with --resume {}",
                error.what(), host_, launch_.run());
  }

 private:
  // Where ssh may not prompt, since the terminal's input is the program's by then.
  [[nodiscard]] LoginOptions NextLogin() const {
    return {.may_prompt = !has_connected_ && request_.log.empty(),
            .shares_errors = !has_connected_ && request_.show_login};
  }

  [[nodiscard]] bool Cancelled() const {
    return interruptions_.gave_up() || (interruptions_.signal() != 0 && !may_be_running_);
  }

  Outcome ConnectUntilDone() {
    std::optional<Clock::time_point> deadline;
    for (seconds pause{};; pause = std::clamp(2 * pause, seconds(1), kLongestPause)) {
      const std::uint64_t received = downstream_.bytes_received();
      const Clock::time_point began = Clock::now();
      connected_ = false;
      const std::optional<Outcome> outcome = Connect();
      if (outcome) return *outcome;
      if (Cancelled() && !may_be_running_) return {.status = 128 + interruptions_.signal()};
      if (Cancelled()) throw Error(ErrorKind::kSystem, "stopped waiting for the tape");
      if (!has_connected_) throw Lost("cannot log in to");

      // Connections that keep dropping without getting anywhere do not renew our patience.
      const bool worked = connected_ && (downstream_.bytes_received() > received ||
                                         Clock::now() - began > kLongestPause);
      const bool fresh_loss = worked || !deadline;
      if (fresh_loss) {
        deadline = Clock::now() + request_.patience;
        pause = {};
      }
      // Repeating a refused login can get the account locked.
      const bool refused = complaint_.find("Permission denied") != std::string::npos;
      if (refused || Clock::now() >= *deadline || (interruptions_.signal() != 0 && !connected_)) {
        throw Lost(kLostConnection);
      }
      if (fresh_loss) {
        observer_.Note(fmt::format("lost the connection to {}; reconnecting", host_));
      }
      WaitUntil(std::min(Clock::now() + pause, *deadline));
    }
  }

  [[nodiscard]] Error Lost(std::string_view what) const {
    return {ErrorKind::kSystem, "{} {}{}{}", what, host_, complaint_.empty() ? "" : ": ",
            complaint_};
  }

  void WaitUntil(Clock::time_point time) const {
    while (Clock::now() < time && interruptions_.signal() == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  [[nodiscard]] Login LogIn() const {
    return {request_.in_place
                ? std::vector<std::string>{RunningExecutable().string(), "runner", request_.spool}
                : ShellOn(request_.host, NextLogin()),
            NextLogin(), [this] { return Cancelled(); }};
  }

  void StartRunner(const Login& login) {
    if (request_.in_place) return AwaitRunner(login.from_remote());
    // Read once, however many runs there are.
    static const Bundle bundle;
    bundle.StartRunner(login.from_remote(), login.to_remote(), host_, request_.spool, observer_,
                       [this] { has_connected_ = true; });
  }

  // Nothing, if the connection failed or was lost.
  std::optional<Outcome> Connect() {
    Login login = LogIn();
    try {
      StartRunner(login);
      has_connected_ = connected_ = true;
      Channel channel(login.from_remote(), login.to_remote(), host_);
      Start(channel);
      Ended ended = Collect(channel, login);
      delivery_.Publish(ended.files, ended.outcome);
      ended.outcome.remains = !CleanUp(channel, login);
      observer_.Received(downstream_.bytes_received(), downstream_.bytes_reused());
      return ended.outcome;
    } catch (const ConnectionLost&) {
      complaint_ = login.Complaint();
      return {};
    }
  }

  void Start(Channel& channel) {
    may_be_running_ = channel.Ask<Opened>(launch_.open()).started;
    if (!may_be_running_) {
      if (has_started_ || request_.stage != Stage::kNew) {
        throw Error(ErrorKind::kUsage, "{} has no run {}", host_, launch_.run());
      }
      launch_.SendFiles(channel, observer_);
      may_be_running_ = true;
      try {
        channel.Ask<Opened>(launch_.start());
      } catch (const ConnectionLost&) {
        throw;
      } catch (const Error&) {
        may_be_running_ = false;
        throw;
      }
    }
    has_started_ = true;
    if (request_.stage == Stage::kNew && request_.log.empty()) {
      upstream_->ForwardInput();
    } else {
      upstream_->Add(Flag::kInputEnded);
    }
  }

  Ended Collect(Channel& channel, const Login& login) {
    upstream_->DropAnswers();
    const std::jthread pump([&](const std::stop_token& stop) {
      upstream_->Pump(channel, interruptions_, observer_, stop);
    });
    try {
      return downstream_.Collect(channel);
    } catch (const ConnectionLost&) {
      throw;
    } catch (const std::exception&) {
      // The pump may be stuck in a write, which would keep it from being joined.
      login.HangUp();
      throw;
    }
  }

  // The files are safe by now, so nothing here is worth failing for. False if the run may remain.
  bool CleanUp(Channel& channel, Login& login) try {
    try {
      channel.Ask<Released>(Release{});
      login.Finish();
    } catch (const ConnectionLost&) {
      const Login again = LogIn();
      StartRunner(again);
      Channel second(again.from_remote(), again.to_remote(), host_);
      second.Ask<Opened>(launch_.open());
      second.Ask<Released>(Release{});
    }
    return true;
  } catch (const Error& error) {
    observer_.Note(fmt::format("run {} may remain on {}: {}", launch_.run(), host_, error.what()));
    return false;
  }

  const RemoteRequest& request_;
  Observer& observer_;
  const Interruptions& interruptions_;
  const std::string host_ = request_.host.empty() ? "this machine" : request_.host;
  const Launch launch_{request_};
  const Delivery delivery_{request_, launch_.run()};
  const std::shared_ptr<Upstream> upstream_ = std::make_shared<Upstream>();
  Downstream downstream_{request_, delivery_, *upstream_, observer_};

  // The runner answered on the latest connection; any login has worked.
  bool connected_ = false;
  bool has_connected_ = request_.reached_before || request_.in_place;
  // The job has been sent, and the runner has confirmed it.
  std::atomic<bool> may_be_running_ = request_.stage == Stage::kSubmitted;
  bool has_started_ = false;
  std::string complaint_;
};

}  // namespace

Outcome RunRemotely(const RemoteRequest& request, const Interruptions& interruptions,
                    Observer& observer) {
#ifndef __linux__
  if (request.host.empty())
    throw Error(ErrorKind::kUsage, "only Linux can be a target: name a host");
#endif
  SurviveBrokenPipes();
  return RemoteRun(request, interruptions, observer).Run();
}

}  // namespace warptape::target
