#include "recorder/target/runner/shipper.h"

#include "recorder/target/local_files.h"

namespace warptape::target {

namespace fs = std::filesystem;

Shipper::State Shipper::Step() {
  // Asked first: only what is listed after the end is all there is.
  if (!outcome_) outcome_ = spool_.outcome();
  bool printed = false;
  for (const std::string_view name : {kOutputFile, kErrorsFile}) {
    printed |= SendPiece(std::string(name), 0);
  }
  // The last output goes out before the host draws a progress bar.
  if (printed && outcome_) return State::kBusy;

  FileSet files;
  AddFolder(kTapesFolder, spool_ / kTapesFolder, files);
  std::uint64_t backlog = 0;
  if (outcome_) {
    AddFolder(kResultsFolder, spool_ / kResultsFolder, files);
    for (const auto& [name, path] : files) {
      const std::uint64_t size = fs::file_size(path);
      backlog += size - std::min(size, sent_[name]);
    }
  }
  for (const auto& [name, path] : files) {
    if (SendPiece(name, backlog)) return State::kBusy;
  }
  if (!outcome_) return printed ? State::kBusy : State::kIdle;

  Ended ended{.outcome = *outcome_};
  for (const auto& [name, path] : files) ended.files.push_back(Describe(name, path));
  channel_.Send(ended);
  return State::kDone;
}

bool Shipper::SendPiece(const std::string& name, std::uint64_t backlog) {
  std::uint64_t& sent = sent_[name];
  ByteView bytes;
  try {
    // Opened anew each time, which is what makes NFS show another node's writes.
    bytes = Stream::OpenToRead(spool_ / name, sent).ReadSome(buffer_);
  } catch (const Error&) {
    // A tape may have been removed since it was listed.
    if (fs::exists(spool_ / name)) throw;
  }
  if (bytes.empty()) return false;
  const Piece piece{.name = name, .remaining = backlog - std::min(backlog, bytes.size())};
  if (!channel_.Send(piece, bytes)) throw ConnectionLost();
  sent += bytes.size();
  return true;
}

}  // namespace warptape::target
