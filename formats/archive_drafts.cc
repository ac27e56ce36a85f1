#include "formats/archive_drafts.h"

#include <unistd.h>

#include "formats/archive_layout.h"
#include "formats/archived_tape.h"
#include "formats/open_privately.h"
#include "formats/path.h"
#include "formats/random_name.h"

namespace warptape {
namespace {

namespace fs = std::filesystem;

// Pruning rewrites whole packs, and a mirror then copies them again.
constexpr std::uint64_t kPackSize = std::uint64_t{128} << 20;

// Some systems cannot do this, and there it has to do without.
void SyncFolder(const fs::path& folder) {
#ifndef _WIN32
  const int descriptor = OpenPrivately(folder, O_RDONLY);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
#else
  std::ignore = folder;
#endif
}

}  // namespace

DraftFolder::DraftFolder(const fs::path& root) : path_(root / kDraftsFolder / RandomName()) {
  fs::create_directories(path_);
}

DraftFolder::~DraftFolder() {
  std::error_code left_for_pruning;
  fs::remove_all(path_, left_for_pruning);
}

bool Publish(File draft, const fs::path& path) {
  const fs::path from = PathOf(draft.name());
  draft.Sync();
  draft.Close();
  fs::create_directories(path.parent_path());
  // Unlike a rename, a link cannot replace a file. Not every file system has links.
  std::error_code error;
  fs::create_hard_link(from, path, error);
  const bool taken = error && fs::exists(path);
  if (error && !taken) fs::rename(from, path);
  fs::remove(from);
  SyncFolder(path.parent_path());
  return !taken;
}

bool PublishFolder(const fs::path& draft, const fs::path& path) {
  SyncFolder(draft);
  fs::create_directories(path.parent_path());
  // A rename replaces no folder that holds anything.
  std::error_code error;
  fs::rename(draft, path, error);
  if (error && !fs::exists(path)) {
    throw Error(ErrorKind::kSystem, "cannot create {}: {}", path.string(), error.message());
  }
  SyncFolder(path.parent_path());
  return !error;
}

void PackWriter::Add(ByteView payload) {
  if (!pack_) pack_.emplace(File::Create(drafts_.path() / "pack", Overwrite::kNo));
  pack_->Add(FrameKind::kChunk, payload);
}

bool PackWriter::full() const { return pack_ && pack_->size() >= kPackSize; }

void PackWriter::PublishPack() {
  if (!pack_) return;
  File file = pack_->Finish();
  pack_.reset();
  size_ += file.size();
  const fs::path path = PackPath(root_, packs_.emplace_back(RandomNumber()));
  if (!Publish(std::move(file), path)) throw Error(ErrorKind::kSystem, "{} exists", path.string());
}

}  // namespace warptape
