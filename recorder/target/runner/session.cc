#include "recorder/target/runner/session.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "recorder/target/bundle.h"
#include "recorder/target/libraries.h"
#include "recorder/target/runner/locks.h"
#include "recorder/target/runner/receiver.h"
#include "recorder/target/runner/shipper.h"
#include "recorder/target/runner/slurm.h"
#include "recorder/target/runner/supervisor.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;

// How long a session waits for the run's last one to see that its connection is gone.
constexpr std::chrono::milliseconds kHandover(2000);
// For a supervisor that has written its outcome, and is about to end.
constexpr std::chrono::milliseconds kLastBreath(200);

void Discard(const Spool& spool) {
  SlurmWatch slurm(spool);
  if (slurm.Follows()) {
    if (!ParseOutcome(TextIn(spool / "ended"))) slurm.Raise(Flag::kKill);
    slurm.RemoveLog();
  } else if (spool.started() && !spool.outcome()) {
    // It would also die of the folder's going, but might hold the workspace a little longer.
    spool.Raise(Flag::kKill);
    const auto deadline = std::chrono::steady_clock::now() + kHandover;
    while (!spool.outcome() && std::chrono::steady_clock::now() < deadline) {
      poll(nullptr, 0, kSpoolPollMilliseconds);
    }
  }
  spool.Remove();
}

void DiscardAbandoned(const fs::path& root, const std::vector<std::string>& starts) {
  if (starts.empty() || !fs::exists(root / "runs")) return;
  for (const std::string& start : starts) CheckRunId(start);
  for (const fs::path& folder : fs::directory_iterator(root / "runs")) {
    const std::string run = folder.filename();
    try {
      if (std::ranges::any_of(starts, [&](const auto& start) { return run.starts_with(start); })) {
        Discard(Spool(root, {.run = run}));
      }
    } catch (const std::exception&) {
      // Another night may be at it too. Either way, tonight's run does not depend on it.
      continue;
    }
  }
}

class Session {
 public:
  Session(Channel& channel, const fs::path& root, const Open& open)
      : channel_(channel), spool_(root, open) {
    DiscardAbandoned(root, open.abandoned);
    if (!spool_.started() && !claim_.Take(kHandover)) claim_.Seize();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Uploads for a run that never started are of no use to anyone, but a later session's are its
  // own.
  ~Session() {
    if (!claim_.held()) return;
    std::error_code ignored;
    if (!spool_.started()) fs::remove_all(spool_.path(), ignored);
    fs::remove(spool_.ClaimPath(), ignored);
  }

  [[noreturn]] void Serve() {
    channel_.Send(Opened{.started = spool_.started()});
    for (int patience = -1;;) {
      pollfd host{.fd = STDIN_FILENO, .events = POLLIN};
      while (poll(&host, 1, patience) > 0) {
        std::visit([this](const auto& message) { Handle(message); }, channel_.Receive());
        patience = 0;
      }
      patience = Ship();
    }
  }

 private:
  // Returns for how many milliseconds to wait for the host, as poll(2) takes them.
  int Ship() {
    if (!shipper_) return -1;
    for (; !posted_.empty() && !fs::exists(spool_.BlockPath(posted_[0])); posted_.pop_front()) {
      channel_.Send(Consumed{posted_[0]});
    }
    // Asked first: only what is listed after the end is all there is.
    if (!outcome_) {
      // For Slurm, the spool's own outcome is that of submitting the job.
      outcome_ = spool_.outcome();
      if (outcome_ && slurm_.Follows()) outcome_ = slurm_.Poll();
    }
    const Shipper::State state = shipper_->Step(outcome_);
    if (state == Shipper::State::kDone) shipper_.reset();
    if (state != Shipper::State::kIdle) return 0;
    return slurm_.Follows() ? kSlurmPollMilliseconds : kSpoolPollMilliseconds;
  }

  // A later session has the host's ear, if this one has lost its claim.
  void Prepare() {
    if (!claim_.held()) throw ConnectionLost();
    spool_.Create();
  }

  void ConfirmStart() {
    workspace_lock_.Release();
    fs::remove(spool_.ClaimPath());
    channel_.Send(Opened{.started = true});
  }

  void LockWorkspace(const fs::path& folder) {
    fs::create_directories(folder);
    fs::permissions(folder, fs::perms::owner_all);
    if (!workspace_lock_.Take(kLastBreath)) {
      if (TextIn(spool_.WorkspaceStamp()) != spool_.open().run) {
        throw Error(ErrorKind::kUsage, "another run is using {}. Wait for it to end.",
                    folder.string());
      }
      workspace_lock_.Seize();
    }
    ReplaceText(spool_.WorkspaceStamp(), spool_.open().run);
  }

  void Handle(const Offer& offer) {
    Prepare();
    const fs::path folder = spool_.FolderOf(offer.area);
    if (offer.area == Area::kWork && !spool_.open().workspace.empty()) {
      LockWorkspace(folder);
      RemoveWithdrawn(offer, folder);
    }
    ReceiveFiles(channel_, offer, folder);
  }

  void Handle(const CheckLibraries& check) {
    Lacking lacking;
    for (const auto& [name, path] : LibrariesOf(spool_.FolderOf(check.area) / check.program,
                                                WithUploadedLibraries(check.environment, spool_))) {
      const bool uploaded = path.parent_path() == spool_.FolderOf(Area::kLibraries);
      if (path.empty() || uploaded) lacking.libraries.push_back(name);
    }
    channel_.Send(lacking);
  }

  void Handle(const Job& job) {
    // A cluster's login node need not have it.
    if (!job.cuda.empty() && !job.slurm.used && !fs::is_directory(fs::path(job.cuda) / "bin")) {
      throw Error(ErrorKind::kUsage, "{} is no CUDA toolkit: it has no bin folder", job.cuda);
    }
    Prepare();
    if (!spool_.started()) (job.slurm.used ? SubmitToSlurm : StartSupervisor)(spool_, job);
    ConfirmStart();
  }

  void Handle(const Array& array) {
    Prepare();
    if (!spool_.started()) SubmitArray(spool_, array);
    ConfirmStart();
  }

  void Handle(const Attach& attach) { shipper_.emplace(channel_, spool_, attach); }

  void Handle(const HeldChunks& /*held*/) {
    if (!shipper_ || !shipper_->TakeAnswer(channel_.payload())) throw channel_.Garbled();
  }

  void Handle(const Raise& raise) {
    spool_.Raise(raise.flag);
    if (slurm_.Follows()) slurm_.Raise(raise.flag);
  }

  void Handle(const Input& input) {
    spool_.Post(input.block, channel_.payload());
    posted_.push_back(input.block);
  }

  void Handle(const Release& /*release*/) {
    if (slurm_.Follows()) slurm_.RemoveLog();
    spool_.Remove();
    channel_.Send(Released{});
  }

  void Handle(const auto& /*answer*/) { throw channel_.Garbled(); }

  Channel& channel_;
  const Spool spool_;
  LockFile claim_{spool_.ClaimPath()};
  LockFile workspace_lock_{spool_.FolderOf(Area::kWork) += ".lock"};
  SlurmWatch slurm_{spool_};
  std::optional<Outcome> outcome_;
  std::optional<Shipper> shipper_;
  std::deque<std::uint64_t> posted_;
};

}  // namespace

bool ServeHost(const fs::path& root) {
  SurviveBrokenPipes();
  // Not copies, which the supervisor would inherit and hold the login open with.
  const Stream in(STDIN_FILENO, "the connection");
  const Stream out(STDOUT_FILENO, "the connection");
  Channel channel(in, out, "the host");
  try {
    out.Write(AsBytes(kRunnerGreeting));
    Session(channel, root, channel.Expect<Open>()).Serve();
  } catch (const ConnectionLost&) {
    return true;
  } catch (const std::exception& error) {
    channel.Send(Failure{error.what()});
    return false;
  }
}

}  // namespace warptape::target
