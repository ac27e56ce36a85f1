// Writes the tape that a recording of a made-up program would give. The test plays the program:
// it changes the buffers' bytes, then names the operation that did so.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/tape_writer.h"

namespace warptape::testing {

class TapeBuilder {
 public:
  explicit TapeBuilder(const std::filesystem::path& path, schema::Level level = schema::Level::FULL,
                       WriterLimits limits = {});

  // `baseline` is what the fresh memory happens to hold.
  BufferId Allocate(std::uint64_t address, Bytes baseline);
  void Free(BufferId buffer);

  template <typename T = std::byte>
  std::span<T> Memory(BufferId buffer) {
    Bytes& bytes = buffers_.at(buffer).bytes;
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  // Each parameter is aligned to its size. Kernels with equal `code` have equal machine code.
  std::uint32_t Kernel(const std::string& name, const std::vector<std::size_t>& parameter_sizes,
                       std::uint64_t code = 1);
  // Each of these ends with a stop that holds what the test has changed since the last.
  void Launch(std::uint32_t kernel, const std::vector<std::uint64_t>& arguments);
  void CopyFromHost(BufferId buffer, std::uint64_t offset, ByteView bytes);
  void Operate(schema::Event::Reader operation);
  // A stop inside an earlier operation, which builds on `before`, the state that it started from.
  void Halt(OperationId operation, const DeviceState& before, schema::Halt::Reader halt);

  void Finish(int exit_status = 0);

  TapeWriter& writer() { return writer_; }

 private:
  struct Buffer {
    std::uint64_t address;
    Bytes bytes;
  };

  std::vector<Fingerprint> Fingerprints(ByteView bytes);
  void SetChanges(const DeviceState& base, schema::Stop::Builder stop);

  schema::Level level_;
  TapeWriter writer_;
  std::map<BufferId, Buffer> buffers_;
  std::uint32_t next_buffer_ = 0;
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> parameters_;
};

}  // namespace warptape::testing
