// An owned file descriptor, and the way to hand one to another process.
#pragma once

#include <utility>

namespace warptape {

class Descriptor {
 public:
  Descriptor() = default;
  // Takes a system call's result, and throws with `errno` where that failed.
  Descriptor(int number, const char* what);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Two Unix sockets that are connected to each other.
[[nodiscard]] std::pair<Descriptor, Descriptor> SocketPair();

// One byte over a Unix socket, with a descriptor attached unless `attached` is negative.
void SendByte(const Descriptor& socket, int attached = -1);
// False at the end of the stream. `attached` is set only where a descriptor came along.
[[nodiscard]] bool ReceiveByte(const Descriptor& socket, Descriptor& attached);

}  // namespace warptape
