// The facts that hold for a whole tape: what ran, where, with which code, and how it ended.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/ids.h"
#include "formats/record.h"

namespace warptape {

struct Gap {
  std::string reason;
  schema::Gap::Subject subject = schema::Gap::Subject::STATE;
  OperationId from{};
};

// Its readers last as long as it does.
class Definitions {
 public:
  void Add(const std::shared_ptr<const Records>& records);
  // Stands for a frame that cannot be read. If that held the run, its level is none that we know.
  void AddLoss(std::string reason);

  // Throws kDamaged where the tape does not define it. After a loss, gives one that says so.
  [[nodiscard]] schema::Kernel::Reader kernel(std::uint32_t id) const;

  schema::Run::Reader run;
  std::optional<schema::Ending::Reader> ending;
  std::optional<schema::Audit::Reader> audit;
  std::map<std::uint32_t, schema::Context::Reader> contexts;
  std::map<std::uint32_t, schema::Stream::Reader> streams;
  std::map<std::uint32_t, schema::Module::Reader> modules;
  std::map<std::uint32_t, schema::Kernel::Reader> kernels;
  std::map<std::uint32_t, schema::Source::Reader> sources;
  std::map<std::uint32_t, schema::HostStack::Reader> host_stacks;
  std::vector<schema::Limit::Reader> limits;  // In the order set.
  // By module, then mangled name.
  std::map<std::pair<std::uint32_t, std::string_view>, schema::Listing::Reader> listings;
  std::map<OperationId, schema::NestedLaunches::Reader> nested_launches;
  std::vector<Gap> gaps;

 private:
  std::vector<std::shared_ptr<const Records>> storage_;
  std::optional<schema::Kernel::Reader> lost_kernel_;
};

}  // namespace warptape
