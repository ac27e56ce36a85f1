#include "recorder/descriptor.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "formats/error.h"

namespace warptape {
namespace {

struct ByteMessage {
  ByteMessage() = default;
  ByteMessage(const ByteMessage&) = delete;
  ByteMessage& operator=(const ByteMessage&) = delete;

  char byte = 0;
  iovec part{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &part,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

Descriptor::Descriptor(int number, const char* what) : number_(number) {
  if (number < 0) throw SystemError("cannot {}", what);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::pair<Descriptor, Descriptor> SocketPair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0], "create a socket"), Descriptor(ends[1], "create a socket")};
}

void SendByte(const Descriptor& socket, int attached) {
  ByteMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof attached);
  std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
  if (attached < 0) message.header.msg_controllen = 0;
  if (TEMP_FAILURE_RETRY(sendmsg(socket.get(), &message.header, MSG_NOSIGNAL)) != 1) {
    throw SystemError("cannot reach the other end of the recorder's socket");
  }
}

bool ReceiveByte(const Descriptor& socket, Descriptor& attached) {
  ByteMessage message;
  if (TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC)) != 1) {
    return false;
  }
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    attached = Descriptor(number, "receive shared memory");
  }
  return true;
}

}  // namespace warptape
