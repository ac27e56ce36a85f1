// An open file. Reads name their offset, so many threads can share one. Mapping the file was
// rejected: a tape that another program cuts short would then crash its reader.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "formats/bytes.h"

namespace warptape {

enum class Overwrite : bool { kNo, kYes };

class File {
 public:
  static File Open(const std::filesystem::path& path);
  // Only the owner can read a new file. Devices and pipes, such as /dev/null, need no `overwrite`.
  static File Create(const std::filesystem::path& path, Overwrite overwrite);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // The path in UTF-8, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const;

  // Fills all of `out`, or throws.
  void Read(std::uint64_t offset, std::span<std::byte> out) const;
  [[nodiscard]] Bytes ReadAll() const;
  // The last `most` bytes, or all of fewer.
  [[nodiscard]] Bytes ReadEnd(std::uint64_t most) const;
  void Append(ByteView bytes);
  // Waits until all that was appended is on the disk.
  void Sync() const;
  // Some file systems report a full disk only here.
  void Close();

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

}  // namespace warptape
