// Starts the runner on a target that may never have seen warptape, within one login.
//
// The remote command is the single word `sh`, which every login shell reads alike, and the script
// comes on its standard input. A shell may read ahead, so nothing more is sent until it asks.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "recorder/target/observer.h"
#include "recorder/target/stream.h"

namespace warptape::target {

class Bundle {
 public:
  // The Linux binaries that were installed with the running executable.
  Bundle();

  // Talks to `sh` on `host` until it has become the runner, sending the bundle if the target lacks
  // it. `folder` is where warptape keeps its files there, or empty for the user's cache.
  // `answered` is called each time that the shell answers, which shows that the login has worked.
  void StartRunner(const Stream& from_shell, const Stream& to_shell, const std::string& host,
                   const std::string& folder, Observer& observer,
                   const std::function<void()>& answered) const;

 private:
  struct Part {
    std::string name;
    Bytes bytes;
  };

  [[nodiscard]] std::string Script(const std::string& folder) const;

  std::vector<Part> parts_;
  std::string key_;
};

// For a runner that was started without a shell.
void AwaitRunner(const Stream& from_runner);

// The runner's first output.
inline constexpr std::string_view kRunnerGreeting = "\n<warptape> ready\n";

}  // namespace warptape::target
