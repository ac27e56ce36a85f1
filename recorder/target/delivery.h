// Where a run's files arrive. They grow in a folder of their own beside the tape, and get their
// names only once they are whole, so a failed transfer can be resumed and replaces nothing.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/file.h"
#include "recorder/target/remote_run.h"
#include "recorder/target/stream.h"

namespace warptape::target {

class Delivery {
 public:
  // Throws if something could not be stored where it should go, so that nothing runs in vain.
  Delivery(const RemoteRequest& request, std::string run);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  // Keeps what has arrived and is not published. Until then, the folder's name tells whoever
  // killed us which run to resume.
  ~Delivery();

  [[nodiscard]] std::map<std::string, std::uint64_t> Sizes() const;
  void Append(const std::string& name, ByteView bytes) const;
  // Whether all these files have arrived intact. Any other is dropped, to be sent again.
  [[nodiscard]] bool Verify(const std::vector<FileEntry>& files) const;
  // Moves the files to their names, and says which had to take another.
  void Publish(const std::vector<FileEntry>& files, Outcome& outcome) const;

 private:
  // These throw for a name that was not asked for: the target does not choose what we write.
  [[nodiscard]] std::filesystem::path Destination(const std::string& name) const;
  [[nodiscard]] std::filesystem::path Part(const std::string& name) const;

  std::filesystem::path tape_;
  std::map<std::string, std::filesystem::path> results_;
  Overwrite overwrite_;
  bool resumed_;
  std::string run_;
  std::filesystem::path parts_;
};

}  // namespace warptape::target
