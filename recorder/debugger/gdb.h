// A conversation with cuda-gdb. The transport is apart, so that tests can replay a real one.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "recorder/debugger/mi.h"

namespace warptape::debugger {

class Transport {
 public:
  virtual ~Transport() = default;
  virtual void WriteLine(const std::string& line) = 0;
  // Throws where gdb has gone or, unless `patient`, has said nothing for a long time.
  virtual std::string ReadLine(bool patient) = 0;
};

// Ends gdb when it is destroyed.
[[nodiscard]] std::unique_ptr<Transport> StartGdb(const std::filesystem::path& program);

class Gdb {
 public:
  explicit Gdb(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  // The result's name is "error" where gdb refused.
  MiValue Try(const std::string& command);
  // Throws gdb's own message where it refused.
  MiValue Run(const std::string& command);
  // The next stop of the program, which may have come already.
  MiValue WaitForStop(bool patient);

  std::function<void(const MiValue&)> on_notification;

 private:
  std::optional<MiRecord> Next(bool patient);

  std::unique_ptr<Transport> transport_;
  std::uint64_t token_ = 0;
  std::optional<MiValue> stop_;
};

}  // namespace warptape::debugger
