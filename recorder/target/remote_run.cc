#include "recorder/target/remote_run.h"

#include <atomic>
#include <optional>
#include <thread>

#include "recorder/target/bundle.h"
#include "recorder/target/downstream.h"
#include "recorder/target/launch.h"
#include "recorder/target/ssh.h"

namespace warptape::target {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

constexpr seconds kLongestPause(30);

class RemoteRun {
 public:
  RemoteRun(const RemoteRequest& request, Observer& observer)
      : request_(request), observer_(observer) {}

  Outcome Run() try { return ConnectUntilDone(); } catch (const std::exception& error) {
    if (!may_be_running_) throw;
    throw Error(ErrorKind::kSystem,
                "{}\nThe run is safe on {}. To collect it, repeat this command with --resume {}",
                error.what(), request_.host, launch_.run());
  }

 private:
  // Where ssh may not prompt, since the terminal's input is the program's by then.
  [[nodiscard]] SshOptions NextLogin() const {
    return {.may_prompt = !has_connected_, .shares_errors = !has_connected_ && request_.show_login};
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
        throw Lost("lost the connection to");
      }
      if (fresh_loss) {
        observer_.Note(fmt::format("lost the connection to {}; reconnecting", request_.host));
      }
      WaitUntil(std::min(Clock::now() + pause, *deadline));
    }
  }

  [[nodiscard]] Error Lost(std::string_view what) const {
    return {ErrorKind::kSystem, "{} {}{}{}", what, request_.host, complaint_.empty() ? "" : ": ",
            complaint_};
  }

  void WaitUntil(Clock::time_point time) const {
    while (Clock::now() < time && interruptions_.signal() == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  // Nothing, if the connection failed or was lost.
  std::optional<Outcome> Connect() {
    Ssh ssh(request_.host, NextLogin(), [this] { return Cancelled(); });
    try {
      bundle_.StartRunner(ssh.from_remote(), ssh.to_remote(), request_.host, request_.spool,
                          observer_);
      has_connected_ = connected_ = true;
      Channel channel(ssh.from_remote(), ssh.to_remote(), request_.host);
      Start(channel);
      Ended ended = Collect(channel, ssh);
      for (std::string& trouble : delivery_.Publish(ended.files)) {
        ended.outcome.troubles.push_back(std::move(trouble));
      }
      CleanUp(channel, ssh);
      return ended.outcome;
    } catch (const ConnectionLost&) {
      complaint_ = ssh.Complaint();
      return {};
    }
  }

  void Start(Channel& channel) {
    may_be_running_ = channel.Ask<Opened>(launch_.open()).started;
    if (!may_be_running_) {
      if (has_started_ || !request_.resume.empty()) {
        throw Error(ErrorKind::kUsage, "{} has no run {}", request_.host, launch_.run());
      }
      launch_.SendFiles(channel, observer_);
      may_be_running_ = true;
      try {
        channel.Ask<Opened>(launch_.job());
      } catch (const ConnectionLost&) {
        throw;
      } catch (const Error&) {
        may_be_running_ = false;
        throw;
      }
    }
    has_started_ = true;
    if (request_.resume.empty()) {
      upstream_->ForwardInput();
    } else {
      upstream_->Add(Flag::kInputEnded);
    }
  }

  Ended Collect(Channel& channel, const Ssh& ssh) {
    const std::jthread pump([&](const std::stop_token& stop) {
      upstream_->Pump(channel, interruptions_, observer_, stop);
    });
    try {
      return downstream_.Collect(channel);
    } catch (const ConnectionLost&) {
      throw;
    } catch (const std::exception&) {
      // The pump may be stuck in a write, which would keep it from being joined.
      ssh.HangUp();
      throw;
    }
  }

  // The files are safe by now, so nothing here is worth failing for.
  void CleanUp(Channel& channel, Ssh& ssh) const try {
    channel.Ask<Released>(Release{});
    ssh.Finish();
  } catch (const Error& error) {
    observer_.Note(
        fmt::format("run {} may remain on {}: {}", launch_.run(), request_.host, error.what()));
  }

  const RemoteRequest& request_;
  Observer& observer_;
  const Interruptions interruptions_;
  const Launch launch_{request_};
  const Bundle bundle_;
  const Delivery delivery_{request_, launch_.run()};
  const std::shared_ptr<Upstream> upstream_ = std::make_shared<Upstream>();
  Downstream downstream_{delivery_, *upstream_, observer_};

  // Whether the runner answered: on the latest connection, and on any.
  bool connected_ = false;
  bool has_connected_ = false;
  // The job has been sent, and the runner has confirmed it.
  std::atomic<bool> may_be_running_ = false;
  bool has_started_ = false;
  std::string complaint_;
};

}  // namespace

Outcome RunRemotely(const RemoteRequest& request, Observer& observer) {
  SurviveBrokenPipes();
  return RemoteRun(request, observer).Run();
}

}  // namespace warptape::target
