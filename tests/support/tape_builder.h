// Writes the tape that a recording of a made-up program would give. The test plays the program:
// it changes the buffers' bytes, then names the operation that did so.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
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
  // A module's variable, which starts with the program's own data.
  BufferId Global(const std::string& name, std::uint64_t address, Bytes contents);
  void Free(BufferId buffer);
  [[nodiscard]] std::uint64_t Address(BufferId buffer) const { return buffers_.at(buffer).address; }

  template <typename T = std::byte>
  std::span<T> Memory(BufferId buffer) {
    Bytes& bytes = buffers_.at(buffer).bytes;
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  // Each parameter is aligned to its size, up to 8. Kernels with equal `code` have equal machine
  // code.
  std::uint32_t Kernel(const std::string& name, const std::vector<std::size_t>& parameter_sizes,
                       std::uint64_t code = 1);

  // Each of these ends with a stop that holds what the test has changed since the last. A parameter
  // of more than 8 bytes takes one of `arguments` for each 8.
  void Launch(std::uint32_t kernel, const std::vector<std::uint64_t>& arguments);
  void CopyFromHost(BufferId buffer, std::uint64_t offset, ByteView bytes);
  void CopyToHost(BufferId buffer, std::uint64_t offset, std::uint64_t size);
  void CopyOnDevice(BufferId to, BufferId from);
  void Memset(BufferId buffer, std::uint8_t value);
  void Operate(schema::Event::Reader operation);
  // For the current stream.
  void Order(schema::Order::Kind kind, std::uint32_t event = 0);
  // A stop inside an earlier operation, which builds on `before`, the state that it started from.
  void Halt(OperationId operation, const DeviceState& before, schema::Halt::Reader halt);

  void Finish(int exit_status = 0);

  TapeWriter& writer() { return writer_; }

  // These hold for the operations that follow. Stream 1 is the legacy stream.
  void UseStream(std::uint32_t stream,
                 schema::Stream::Kind kind = schema::Stream::Kind::NON_BLOCKING);
  std::uint32_t grid = 32;
  // Of the kernels and globals that follow.
  std::uint32_t module = 0;
  // Changes each operation, or each stop, just before it is written.
  std::function<void(schema::Operation::Builder)> edit_operation;
  std::function<void(schema::Stop::Builder)> edit_stop;

 private:
  struct Buffer {
    std::uint64_t address;
    Bytes bytes;
  };

  BufferId Add(const std::string& name, std::uint64_t address, Bytes baseline);
  // An address of zero is on the host.
  void Copy(std::uint64_t to, std::uint64_t from, std::uint64_t size);
  std::vector<Fingerprint> Fingerprints(ByteView bytes);
  void SetChanges(const DeviceState& base, schema::Stop::Builder stop);

  schema::Level level_;
  TapeWriter writer_;
  std::map<BufferId, Buffer> buffers_;
  std::uint32_t next_buffer_ = 0;
  std::uint32_t stream_ = 1;
  std::set<std::uint32_t> streams_{1};
  std::vector<std::vector<std::pair<std::size_t, std::size_t>>> parameters_;
};

}  // namespace warptape::testing
