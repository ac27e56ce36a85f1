#include "formats/definitions.h"

#include "formats/source_files.h"

namespace warptape {

void Definitions::Add(const std::shared_ptr<const Records>& records) {
  storage_.push_back(records);
  const auto put = [](auto& map, auto reader) { map[reader.getId()] = reader; };
  for (std::size_t i = 0; i < records->size(); ++i) {
    const schema::Definition::Reader definition = records->Get<schema::Definition>(i);
    if (definition.isRun()) run = definition.getRun();
    if (definition.isEnding()) ending = definition.getEnding();
    if (definition.isAudit()) audit = definition.getAudit();
    if (definition.isContext()) put(contexts, definition.getContext());
    if (definition.isStream()) put(streams, definition.getStream());
    if (definition.isModule()) put(modules, definition.getModule());
    if (definition.isKernel()) put(kernels, definition.getKernel());
    if (definition.isSource() && definition.getSource().hasText() &&
        sources.contains(definition.getSource().getId())) {
      const std::string missing = MissingSource(AsText(definition.getSource().getPath()));
      std::erase_if(gaps, [&](const Gap& gap) { return gap.reason.starts_with(missing); });
    }
    if (definition.isSource()) put(sources, definition.getSource());
    if (definition.isHostStack()) put(host_stacks, definition.getHostStack());
    if (definition.isLimit()) limits.push_back(definition.getLimit());
    if (definition.isListing()) {
      const schema::Listing::Reader listing = definition.getListing();
      listings[{listing.getModule(), AsText(listing.getMangledName())}] = listing;
    }
    if (definition.isNestedLaunches()) {
      const schema::NestedLaunches::Reader nested = definition.getNestedLaunches();
      nested_launches[OperationId{nested.getOperation()}] = nested;
    }
    if (definition.isGap()) {
      const schema::Gap::Reader gap = definition.getGap();
      gaps.push_back({.reason = std::string(AsText(gap.getReason())),
                      .subject = gap.getSubject(),
                      .from = OperationId{gap.getFromOperation()}});
    }
  }
}

void Definitions::AddLoss(std::string reason) {
  if (lost_kernel_) return;
  gaps.push_back({.reason = std::move(reason)});
  Draft<schema::Definition> definition;
  Bytes bytes;
  definition->initRun().setLevel(static_cast<schema::Level>(UINT16_MAX));
  AppendRecord(bytes, definition->asReader());
  definition->initKernel().setName("unknown_kernel");
  AppendRecord(bytes, definition->asReader());
  const auto stand_ins = std::make_shared<const Records>(std::move(bytes));
  if (storage_.empty()) run = stand_ins->Get<schema::Definition>(0).getRun();
  lost_kernel_ = stand_ins->Get<schema::Definition>(1).getKernel();
  storage_.push_back(stand_ins);
}

schema::Kernel::Reader Definitions::kernel(std::uint32_t id) const {
  const auto found = kernels.find(id);
  if (found != kernels.end()) return found->second;
  if (lost_kernel_) return *lost_kernel_;
  throw Error(ErrorKind::kDamaged, "the tape launches kernel {} but does not define it", id);
}

}  // namespace warptape
