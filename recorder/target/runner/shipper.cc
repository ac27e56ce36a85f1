#include "recorder/target/runner/shipper.h"

#include "recorder/target/local_files.h"

namespace warptape::target {

namespace fs = std::filesystem;

Shipper::State Shipper::Step(const std::optional<Outcome>& outcome) {
  bool printed = false;
  for (const std::string_view name : {kOutputFile, kErrorsFile}) {
    printed |= SendPiece(std::string(name), 0);
  }
  // The last output goes out before the host draws a progress bar.
  if (printed && outcome) return State::kBusy;

  FileSet files;
  AddFolder(kTapesFolder, spool_ / kTapesFolder, files);
  // NFS shows the recorder's scratch file under such a name, though that has been removed.
  std::erase_if(files, [](const auto& file) { return file.first.starts_with("tapes/.nfs"); });
  std::uint64_t backlog = 0;
  if (outcome) {
    AddFolder(kResultsFolder, spool_ / kResultsFolder, files);
    for (const auto& [name, path] : files) {
      const std::uint64_t size = fs::file_size(path);
      backlog += size - std::min(size, sent_[name]);
    }
  }
  for (const auto& [name, path] : files) {
    const bool scanned = asks_ && name.starts_with(kTapesFolder);
    if (scanned ? SendOfTape(name, outcome.has_value(), backlog) : SendPiece(name, backlog)) {
      return State::kBusy;
    }
  }
  if (!outcome || !asked_.empty()) return printed ? State::kBusy : State::kIdle;

  Ended ended{.outcome = *outcome};
  for (const auto& [name, path] : files) ended.files.push_back(Describe(name, path));
  channel_.Send(ended);
  return State::kDone;
}

bool Shipper::TakeAnswer(ByteView held) {
  if (asked_.empty() || !asked_.front()->TakeAnswer(held)) return false;
  asked_.pop_front();
  return true;
}

bool Shipper::SendOfTape(const std::string& name, bool ended, std::uint64_t backlog) {
  std::uint64_t& sent = sent_[name];
  TapeScan& scan = scans_.try_emplace(name, spool_ / name, sent).first->second;
  if (const std::vector<ChunkKey> keys = scan.Advance(ended); !keys.empty()) {
    asked_.push_back(&scan);
    Send(Chunks{name}, std::as_bytes(std::span(keys)));
    return true;
  }
  const auto [count, size] = scan.TakeHeldAt(sent);
  if (count == 0) return SendPiece(name, backlog, scan.EndOfNeeded());
  Send(Reuse{.name = name, .count = count, .remaining = backlog - std::min(backlog, size)});
  sent += size;
  return true;
}

void Shipper::Send(const Message& message, ByteView payload) {
  if (!channel_.Send(message, payload)) throw ConnectionLost();
}

bool Shipper::SendPiece(const std::string& name, std::uint64_t backlog, std::uint64_t end) {
  std::uint64_t& sent = sent_[name];
  if (sent >= end) return false;
  const auto room = std::span(buffer_).first(std::min<std::uint64_t>(buffer_.size(), end - sent));
  ByteView bytes;
  try {
    // Opened anew each time, which is what makes NFS show another node's writes.
    bytes = Stream::OpenToRead(spool_ / name, sent).ReadSome(room);
  } catch (const Error&) {
    // A tape may have been removed since it was listed.
    if (fs::exists(spool_ / name)) throw;
  }
  if (bytes.empty()) return false;
  const Piece piece{.name = name, .remaining = backlog - std::min(backlog, bytes.size())};
  Send(piece, bytes);
  sent += bytes.size();
  return true;
}

}  // namespace warptape::target
