// The program's memory, and how each buffer joins and leaves the sweeps.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/record.h"
#include "recorder/agent/context.h"
#include "recorder/agent/settings.h"

namespace warptape::agent {

class Turn;

// An array's layout is the driver's secret, so sweeps read a packed copy of it.
struct ArrayShadow {
  CUarray array = nullptr;
  std::uint64_t row_size = 0;
  std::uint64_t rows = 0;
  std::uint64_t slices = 0;
  bool kernels_can_write = false;
  CUdeviceptr copy = 0;
};

struct Buffer {
  schema::Buffer::Kind kind{};
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Context* context = nullptr;
  // The host or another process can write it without a call. Sweeping it may also move its pages,
  // so it stays out of the table, and off the tape until an operation reaches it.
  bool foreign = false;
  std::string name;
  std::uint32_t module = 0;
  std::uint32_t host_stack = 0;
  std::uint32_t freed_at = 0;  // A host stack too.
  std::optional<ArrayShadow> shadow;
  Settings settings;
  // Both only in a replay.
  std::optional<BufferId> staged_id;
  bool initialised = false;

  std::optional<BufferId> id;     // While it is on the tape.
  std::optional<Region> region;   // While it is swept.
  std::uint64_t last_search = 0;  // The last search for a reach that found it.
};

class Buffers {
 public:
  explicit Buffers(Session& session) : session_(session) {}

  // Null where there is none.
  [[nodiscard]] Buffer* Containing(std::uint64_t address);
  [[nodiscard]] Buffer* At(std::uint64_t address);
  [[nodiscard]] Buffer* Find(CUarray array);
  [[nodiscard]] std::vector<std::uint64_t> AddressesIn(std::uint64_t begin,
                                                       std::uint64_t size) const;

  // For memory that exists once `stream` gets here, or already where that is null.
  void Add(Buffer buffer, Stream* stream = nullptr);
  // For memory that is about to go. Without a stream, waits until no sweep can read it.
  void Remove(Buffer& buffer, Stream* stream = nullptr);
  // Call it before Remove wherever the driver waits for the GPU, since a program may then free what
  // a running kernel writes. Remove's turn is cut short, which would lose a long kernel's result.
  void AwaitWriters(std::uint64_t address);
  void ForgetContext(const Context& context);
  // The program has let another process write it.
  void Share(Buffer& buffer);
  // Numbers later buffers far above any that a replay may stage.
  void KeepIdsFree() { count_ = std::max(count_, std::uint32_t{1} << 31); }

  // The parts of Add and Remove, for a caller that has the turn and places the sweeps itself.
  Buffer& Insert(Buffer buffer);
  [[nodiscard]] std::optional<SweepArguments> PlanJoin(Context& context,
                                                       std::span<Buffer* const> buffers);
  [[nodiscard]] std::optional<SweepArguments> PlanRemoval(Buffer& buffer);
  // Joins those of `reached` that are not swept yet, and all whose joining was put off.
  void JoinLate(Turn& turn, std::span<Buffer* const> reached);

  [[nodiscard]] const std::set<Buffer*>& foreign() const { return foreign_; }
  [[nodiscard]] std::unordered_map<CUarray, Buffer>& arrays() { return arrays_; }
  // Buffers whose address was seen in memory, so that any kernel may reach them.
  std::set<Buffer*> escaped;
  std::uint64_t searches = 0;

 private:
  void Announce(Buffer& buffer, schema::Buffer::Builder out);
  void Withdraw(Buffer& buffer);
  void Erase(Buffer& buffer);

  Session& session_;
  std::map<std::uint64_t, Buffer> by_address_;
  std::unordered_map<CUarray, Buffer> arrays_;
  std::set<Buffer*> foreign_;
  std::set<Buffer*> put_off_;
  std::uint32_t count_ = 0;
};

// Brings an array's copy up to date, in stream order.
void RefreshShadow(Turn& turn, const Buffer& buffer);

}  // namespace warptape::agent
