#include "replay/survey.h"

#include <algorithm>

#include "replay/obstacles.h"

namespace warptape::replay {

Survey::Survey(const Tape& tape, const Script& script) : start(tape) {
  start.MoveTo(script.first);
  Obstacles obstacles;
  std::set<Span> spans;
  std::size_t seen = 0;
  Cursor cursor = start;
  for (bool more = true; more && cursor.id() <= script.last; more = cursor.Next()) {
    const schema::Operation::Reader operation = cursor.operation();
    if (script.alone() ? !std::ranges::binary_search(script.launches, cursor.id())
                       : operation.getError() != 0) {
      continue;
    }
    if (const std::optional<std::string> reason = obstacles.Find(cursor)) {
      if (script.first == script.last) throw Error(ErrorKind::kUsage, "{}", *reason);
      const std::optional<Cursor::OwnStop> own = cursor.FindStop();
      throw Error(ErrorKind::kUsage, "at {} {}, {}", own ? "stop" : "operation",
                  own ? Number(own->id) : Number(cursor.id()), *reason);
    }
    operations.push_back(cursor.id());
    if (operation.isLaunch()) kernels.emplace(cursor.context(), operation.getLaunch().getKernel());
    const std::vector<BufferId> touched = cursor.TouchedSince(seen);
    if (touched.empty()) continue;
    for (const ViewObject& view : cursor.Views())
      highest_handle = std::max(highest_handle, view.handle);
    for (const BufferId id : touched) {
      const BufferState* buffer = cursor.state().Find(id);
      if (buffer != nullptr && Number(buffer->address) != 0 && !buffer->current.empty())
        spans.insert({Number(buffer->address), buffer->size});
    }
  }
  if (operations.empty()) throw Error(ErrorKind::kUsage, "nothing ran there");
  addresses.assign(spans.begin(), spans.end());
}

}  // namespace warptape::replay
