#include "recorder/collector/agent_connection.h"

#include <capnp/serialize.h>
#include <poll.h>
#include <sys/socket.h>

#include <limits>

namespace warptape::collector {

AgentConnection::AgentConnection(Descriptor socket) : socket_(std::move(socket)) {}

void AgentConnection::Send(capnp::MessageBuilder& message) {
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
  send(socket_.get(), words.begin(), words.asBytes().size(), MSG_NOSIGNAL);
}

void AgentConnection::SendByte() { send(socket_.get(), "", 1, MSG_NOSIGNAL); }

void AgentConnection::HangUp() {
  shutdown(socket_.get(), SHUT_RDWR);
  closed_ = true;
}

void AgentConnection::WaitForByte() {
  const std::scoped_lock lock(mutex_);
  Receive();
}

bool AgentConnection::ReadReports(const std::function<void(protocol::Report::Reader)>& take) {
  const std::size_t before = unread_.size();
  pipe_->Read(unread_);
  if (unread_.size() == before) return false;
  kj::ArrayPtr rest(reinterpret_cast<const capnp::word*>(unread_.data()),
                    unread_.size() / sizeof(capnp::word));
  const std::size_t available = rest.size();
  try {
    while (capnp::expectedSizeInWordsFromPrefix(rest) <= rest.size()) {
      capnp::FlatArrayMessageReader message(
          rest, {.traversalLimitInWords = std::numeric_limits<std::int64_t>::max()});
      take(message.getRoot<protocol::Report>());
      rest = kj::arrayPtr(message.getEnd(), rest.end());
    }
  } catch (const kj::Exception&) {
    throw Error(ErrorKind::kDamaged, "the program overwrote the recorder's memory");
  }
  unread_.erase(unread_.begin(),
                unread_.begin() + ((available - rest.size()) * sizeof(capnp::word)));
  return true;
}

Descriptor AgentConnection::TakeDescriptor() {
  const std::scoped_lock lock(mutex_);
  while (descriptors_.empty() && !closed_) Receive();
  if (descriptors_.empty()) throw Error(ErrorKind::kSystem, "the program ended as recording began");
  Descriptor taken = std::move(descriptors_.front());
  descriptors_.pop_front();
  return taken;
}

void AgentConnection::Wait(std::chrono::microseconds timeout) {
  if (!IsReadable(timeout)) return;
  const std::scoped_lock lock(mutex_);
  if (IsReadable({})) Receive();
}

bool AgentConnection::IsReadable(std::chrono::microseconds timeout) const {
  pollfd readable{.fd = closed_ ? -1 : socket_.get(), .events = POLLIN};
  const timespec time{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(timeout).count()};
  return ppoll(&readable, 1, &time, nullptr) > 0;
}

void AgentConnection::Receive() {
  Descriptor attached;
  if (!closed_ && !ReceiveByte(socket_, attached)) closed_ = true;
  if (attached) descriptors_.push_back(std::move(attached));
}

}  // namespace warptape::collector
