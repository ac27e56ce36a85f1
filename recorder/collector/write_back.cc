#include "recorder/collector/write_back.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace warptape::collector {

void WriteBack(const std::stop_token& stop, const std::filesystem::path& path) {
  constexpr off_t kPiece = off_t{16} << 20;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return;
  // This is only a hint, so a failure here changes nothing.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  for (off_t started = 0; !stop.stop_requested();) {
    if (lseek(file, 0, SEEK_END) < started + kPiece) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      continue;
    }
    sync_file_range(file, started, kPiece, SYNC_FILE_RANGE_WRITE);
    started += kPiece;
  }
  close(file);
}

}  // namespace warptape::collector
