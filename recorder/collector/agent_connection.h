// The collector's end of its connection to one agent. One thread may wait on it while another
// reads its reports.
#pragma once

#include <capnp/message.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>

#include "recorder/local_socket.h"
#include "recorder/protocol.capnp.h"
#include "recorder/report_pipe.h"

namespace warptape::collector {

class AgentConnection {
 public:
  explicit AgentConnection(Descriptor socket);

  // To an agent that has gone, these do nothing.
  void Send(capnp::MessageBuilder& message);
  void SendByte();
  void WaitForByte();
  // Tells the agent to give up, and to let every stream go.
  void HangUp();

  // Returns whether there were any. A report lasts only for its call.
  bool ReadReports(const std::function<void(protocol::Report::Reader)>& take);
  // For a report that says that one was sent along.
  [[nodiscard]] Descriptor TakeDescriptor();
  // Returns early when the agent wants an answer, or has gone.
  void Wait(std::chrono::microseconds timeout);

  [[nodiscard]] CrashNote& crash_note() { return pipe_->crash; }

  // Whether the process has ended, replaced itself or been hung up on. Its last reports may still
  // be unread.
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  [[nodiscard]] bool IsReadable(std::chrono::microseconds timeout) const;
  // Needs `mutex_`.
  void Receive();

  Descriptor socket_;
  std::atomic<bool> closed_ = false;
  std::mutex mutex_;
  std::deque<Descriptor> descriptors_;
  SharedMemory<ReportPipe> pipe_{TakeDescriptor()};
  Bytes unread_;
};

}  // namespace warptape::collector
