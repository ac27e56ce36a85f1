// How a file enters an archive: whole, on the disk, and under a name that nothing had before.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "formats/frame_copier.h"

namespace warptape {

// A new folder among an archive's drafts, which goes with this object. Its maker must hold a lock
// on the archive, since pruning removes what a killed writer left there.
class DraftFolder {
 public:
  explicit DraftFolder(const std::filesystem::path& root);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Closes `draft` and moves it to `path`. False if that is taken.
[[nodiscard]] bool Publish(File draft, const std::filesystem::path& path);

// The same for a folder, whose files must be on the disk.
[[nodiscard]] bool PublishFolder(const std::filesystem::path& draft,
                                 const std::filesystem::path& path);

// Stores chunks in new packs.
class PackWriter {
 public:
  explicit PackWriter(std::filesystem::path root) : root_(std::move(root)), drafts_(root_) {}

  // Takes a chunk frame's payload.
  void Add(ByteView payload);
  // Whether the pack under way should be published before more is added.
  [[nodiscard]] bool full() const;
  // Until then, the chunks that were added are not in the archive.
  void PublishPack();

  [[nodiscard]] const std::vector<std::uint64_t>& packs() const { return packs_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::filesystem::path root_;
  DraftFolder drafts_;
  std::optional<FrameCopier> pack_;
  std::vector<std::uint64_t> packs_;
  std::uint64_t size_ = 0;
};

}  // namespace warptape
