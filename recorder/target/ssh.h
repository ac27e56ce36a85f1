// One login through the user's own ssh, so that their keys, jump hosts and known hosts all apply.
// An SSH library was rejected: none reads the whole of ssh's configuration.
#pragma once

#include <functional>
#include <future>
#include <string>
#include <thread>

#include "recorder/target/subprocess.h"

namespace warptape::target {

struct SshOptions {
  // Whether ssh may ask for a password or about a host key.
  bool may_prompt = true;
  // Its messages and the login's go to our standard error, instead of to `Complaint`.
  bool shares_errors = false;
};

class Ssh {
 public:
  // Runs `sh` on `host`. `cancelled` is asked often, from another thread, whether to hang up.
  Ssh(const std::string& host, SshOptions options, std::function<bool()> cancelled);
  Ssh(const Ssh&) = delete;
  Ssh& operator=(const Ssh&) = delete;
  ~Ssh();

  [[nodiscard]] const Stream& from_remote() const { return process_.output; }
  [[nodiscard]] const Stream& to_remote() const { return process_.input; }

  // Makes reads and writes that are waiting return.
  void HangUp() const { process_.Terminate(); }
  // Lets the remote command end by itself.
  void Finish();
  // Once the connection is lost: the last that ssh said, which may be nothing.
  [[nodiscard]] std::string Complaint();

 private:
  Subprocess process_;
  std::future<std::string> errors_;
  std::jthread watcher_;
};

}  // namespace warptape::target
