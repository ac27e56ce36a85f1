// The buffers that an operation can be seen to use. Only what its arguments and its module lead
// to is seen, along with pointers that the host stored in device memory.
#pragma once

#include <vector>

#include "formats/record.h"
#include "recorder/agent/buffers.h"

namespace warptape::agent {

// False where a launch sweeps every buffer anyway.
[[nodiscard]] bool ReachMatters(Session& session);
// Adds to `reach`, without repeats, unless it is a launch and that does not matter.
void AddReach(Session& session, schema::Operation::Reader operation, std::vector<Buffer*>& reach);
// Notes the buffers that `bytes` point into, which are on their way to the GPU.
void NoteStoredPointers(Session& session, ByteView bytes);

}  // namespace warptape::agent
