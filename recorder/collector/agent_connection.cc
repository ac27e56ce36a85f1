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

void AgentConnection::HangUp() { shutdown(socket_.get(), SHUT_RDWR); }

void AgentConnection::WaitForByte() {
  Descriptor attached;
  closed_ = closed_ || !ReceiveByte(socket_, attached);
  if (attached) descriptors_.push_back(std::move(attached));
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
  while (descriptors_.empty() && !closed_) WaitForByte();
  if (descriptors_.empty()) throw Error(ErrorKind::kSystem, "the program ended as recording began");
  Descriptor taken = std::move(descriptors_.front());
  descriptors_.pop_front();
  return taken;
}

void AgentConnection::Wait(std::chrono::microseconds timeout) {
  pollfd readable{.fd = closed_ ? -1 : socket_.get(), .events = POLLIN};
  const timespec time{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(timeout).count()};
  if (ppoll(&readable, 1, &time, nullptr) > 0) WaitForByte();
}

}  // namespace warptape::collector
