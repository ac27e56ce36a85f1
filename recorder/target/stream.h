// A file descriptor that is read or written in order: a pipe, a standard stream, a growing file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "formats/bytes.h"

namespace warptape::target {

// What one read takes and one message carries, at most.
inline constexpr std::size_t kBlockSize = std::size_t{256} << 10;

class Stream {
 public:
  Stream() = default;
  Stream(int number, std::string name) : number_(number), name_(std::move(name)) {}
  // `flags` are open(2)'s. Only the owner can read a new file, and no child inherits it.
  static Stream Open(const std::filesystem::path& path, int flags);
  static Stream OpenToRead(const std::filesystem::path& path, std::uint64_t offset = 0);
  static Stream OpenToAppend(const std::filesystem::path& path);
  // A copy of standard stream 0, 1 or 2, in binary mode.
  static Stream Standard(int number);

  Stream(Stream&& other) noexcept { *this = std::move(other); }
  Stream& operator=(Stream&& other) noexcept;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { Close(); }

  // Negative once closed.
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

  // Waits for at least one byte, and returns the filled part of `buffer`: none at the end.
  [[nodiscard]] ByteView ReadSome(std::span<std::byte> buffer) const;
  // False if the data ends first.
  [[nodiscard]] bool Fill(std::span<std::byte> buffer) const;
  [[nodiscard]] std::string ReadToEnd() const;
  // False if it is a pipe that nobody reads any more.
  bool Write(ByteView bytes) const;
  // Waits until all that was written is on the disk.
  void Sync() const;
  void Close();

 private:
  int number_ = -1;
  std::string name_;
};

// Turns SIGPIPE into an error from `Write`, for this process but not for its children.
void SurviveBrokenPipes();

}  // namespace warptape::target
