#include "recorder/local_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "formats/error.h"

namespace warptape {
namespace {

Descriptor NewSocket(int flags) {
  return {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "create a socket"};
}

template <typename Function>
int WithAddress(Function function, const Descriptor& socket, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return function(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Peer Checked(Descriptor socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.uid != geteuid()) {
    return {};
  }
  return {.socket = std::move(socket), .process = peer.pid};
}

}  // namespace

Descriptor Listen(std::string_view name) {
  Descriptor listener = NewSocket(SOCK_NONBLOCK);
  if (WithAddress(bind, listener, name) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw SystemError("cannot listen for the program");
  }
  return listener;
}

Peer Accept(const Descriptor& listener) {
  const int socket = accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
  if (socket < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return {};
  return Checked({socket, "accept the program's connection"});
}

Peer Connect(std::string_view name) {
  Descriptor socket = NewSocket(0);
  if (WithAddress(connect, socket, name) != 0) return {};
  return Checked(std::move(socket));
}

}  // namespace warptape
