#include "recorder/collector/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace warptape::collector {
namespace {

// The disk is asked for its free room once for this many slots.
constexpr std::uint32_t kGrowth = 64;

Descriptor CreateUnnamed(const std::filesystem::path& folder) {
  int number = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (number < 0) {  // Network file systems have no O_TMPFILE.
    std::string name = folder / ".warptape-XXXXXX";
    number = mkostemp(name.data(), O_CLOEXEC);
    if (number >= 0) unlink(name.c_str());
  }
  if (number < 0) throw SystemError("cannot create a scratch file in {}", folder.string());
  return {number, "create a scratch file"};
}

}  // namespace

ScratchFile::ScratchFile(std::filesystem::path folder, std::uint64_t spare)
    : folder_(std::move(folder)), spare_(spare), file_(CreateUnnamed(folder_)) {}

bool ScratchFile::Claim(const NamedChunk& chunk) {
  const std::scoped_lock lock(mutex_);
  if (slots_.contains(chunk.fingerprint) || (free_.empty() && !Grow())) return false;
  slots_[chunk.fingerprint] = {.number = free_.back(),
                               .length = static_cast<std::uint32_t>(chunk.bytes.size())};
  free_.pop_back();
  return true;
}

void ScratchFile::Store(std::span<const NamedChunk> chunks) {
  for (const NamedChunk& chunk : chunks) {
    off_t offset = Find(chunk.fingerprint).value().offset();
    for (ByteView rest = chunk.bytes; !rest.empty();) {
      const ssize_t written = pwrite(file_.get(), rest.data(), rest.size(), offset);
      if (written < 0) {
        const Error error = SystemError("cannot write the scratch file in {}", folder_.string());
        const std::scoped_lock lock(mutex_);
        // Or what the slot held before would pass for these chunks.
        for (const NamedChunk& lost : chunks) slots_.erase(lost.fingerprint);
        overflowed_ = true;
        throw Error(error);
      }
      rest = rest.subspan(written);
      offset += written;
    }
  }
}

bool ScratchFile::Read(const Fingerprint& fingerprint, Bytes& out) const {
  const std::optional<Slot> slot = Find(fingerprint);
  if (!slot) return false;
  out.resize(slot->length);
  if (pread(file_.get(), out.data(), out.size(), slot->offset()) != std::ssize(out)) {
    throw SystemError("cannot read the scratch file in {}", folder_.string());
  }
  return true;
}

std::size_t ScratchFile::Mark(const Fingerprint& fingerprint) {
  const std::scoped_lock lock(mutex_);
  const auto found = slots_.find(fingerprint);
  if (found == slots_.end() || std::exchange(found->second.marked, true)) return 0;
  return found->second.length;
}

void ScratchFile::FreeUnmarked() {
  const std::scoped_lock lock(mutex_);
  for (auto next = slots_.begin(); next != slots_.end();) {
    if (std::exchange(next->second.marked, false)) {
      ++next;
    } else {
      free_.push_back(next->second.number);
      next = slots_.erase(next);
    }
  }
  std::ranges::sort(free_, std::greater());  // So that writes go forward through the file.
}

void ScratchFile::MoveTo(TapeWriter& writer, WorkerPool& workers) {
  constexpr std::size_t kBatchSize = 16;
  std::vector<std::pair<std::uint32_t, Fingerprint>> order;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [fingerprint, slot] : slots_) order.emplace_back(slot.number, fingerprint);
  }
  std::ranges::sort(order);
  std::vector<std::future<void>> batches;
  for (std::span rest(order); !rest.empty();) {
    const auto batch = rest.first(std::min(kBatchSize, rest.size()));
    rest = rest.subspan(batch.size());
    batches.push_back(workers.Submit(std::packaged_task<void()>([this, batch, &writer] {
      for (const auto& [number, fingerprint] : batch) MoveOne(fingerprint, writer);
      fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(batch.front().first * kChunkSize),
                static_cast<off_t>((batch.back().first - batch.front().first + 1) * kChunkSize));
    })));
  }
  for (const std::future<void>& batch : batches) batch.wait();
  for (std::future<void>& batch : batches) batch.get();
}

std::size_t ScratchFile::chunks() const {
  const std::scoped_lock lock(mutex_);
  return slots_.size();
}

std::uint64_t ScratchFile::size() const {
  const std::scoped_lock lock(mutex_);
  return slot_count_ * kChunkSize;
}

bool ScratchFile::overflowed() const {
  const std::scoped_lock lock(mutex_);
  return overflowed_;
}

std::optional<ScratchFile::Slot> ScratchFile::Find(const Fingerprint& fingerprint) const {
  const std::scoped_lock lock(mutex_);
  const auto found = slots_.find(fingerprint);
  return found == slots_.end() ? std::nullopt : std::optional(found->second);
}

bool ScratchFile::Grow() {
  std::error_code unknown;  // The room is then the largest number.
  if (std::filesystem::space(folder_, unknown).available < spare_) {
    overflowed_ = true;
    return false;
  }
  slot_count_ += kGrowth;
  for (std::uint32_t i = 1; i <= kGrowth; ++i) free_.push_back(slot_count_ - i);
  return true;
}

void ScratchFile::MoveOne(const Fingerprint& fingerprint, TapeWriter& writer) const {
  thread_local Bytes bytes;
  if (!writer.Claim(fingerprint) || !Read(fingerprint, bytes)) return;
  const NamedChunk chunk{.fingerprint = fingerprint, .bytes = bytes};
  writer.Store({&chunk, 1});
}

}  // namespace warptape::collector
