#include "inspect/diff/cause.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "inspect/arguments.h"
#include "inspect/diff/views.h"

namespace warptape {
namespace {

using Reason = std::optional<std::string>;

std::string Place(const Pairing& pairing, std::size_t side, Location place) {
  return fmt::format("{} + {}", pairing.buffer(side, place.buffer).Label(), place.offset);
}

// Null for padding, and where the struct's layout is not known.
const Field* FieldAt(const Parameter& parameter, std::size_t offset) {
  if (!parameter.layout) return nullptr;
  for (const Field& field : parameter.layout->fields) {
    if (offset - field.offset < SizeOf(field.scalar)) return &field;
  }
  return nullptr;
}

bool IsModuleVariable(const Allocation& buffer) {
  return buffer.kind == schema::Buffer::Kind::GLOBAL ||
         buffer.kind == schema::Buffer::Kind::CONSTANT;
}

class Inquiry {
 public:
  Inquiry(const Pairing& pairing, Steps steps, const std::vector<Link>& links)
      : pairing_(pairing), steps_(steps), links_(links) {}

  [[nodiscard]] const Routine& routine(std::size_t side) const {
    return pairing_.run(side).routine(steps_[side]);
  }

  [[nodiscard]] Reason OtherPointer(bool count_relocated) const {
    for (const Link& link : links_) {
      if (link.same || (link.relocated && !count_relocated)) continue;
      const auto& [a, b] = link.ends;
      const std::string name = routine(kA).is_transfer() ? "it" : a.Name();
      if (pairing_.BufferPartner(kA, a.buffer) == b.buffer) {
        return fmt::format(
            "{} points to byte {} of {} in A, and to byte {} of its counterpart in B", name,
            a.offset, pairing_.buffer(kA, a.buffer).Label(), b.offset);
      }
      return fmt::format("{} points to {} in A, and in B to {}, which is not its counterpart", name,
                         Place(pairing_, kA, a), Place(pairing_, kB, b));
    }
    return {};
  }

  // Looks at the arguments whose every byte has a known meaning, or at the structs without one.
  [[nodiscard]] Reason OtherValue(bool aggregates) const {
    if (!SameLayout(routine(kA), routine(kB))) return {};
    const std::vector<Parameter>& parameters = routine(kA).signature.parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Parameter& parameter = parameters[i];
      for (const ViewPair& view : ViewsIn(pairing_, steps_, parameter)) {
        if (view.difference)
          return fmt::format("the texture or tensor map in arg{} differs in {}", i,
                             *view.difference);
      }
      if ((parameter.is_aggregate() && !parameter.layout) != aggregates) continue;
      const std::optional<std::size_t> at = FirstDifferingByte(parameter);
      if (!at) continue;
      if (routine(kA).is_transfer()) {
        return fmt::format("B has a {}", pairing_.run(kB).NameOf(steps_[kB]).what);
      }
      if (const Field* field = FieldAt(parameter, *at - parameter.offset)) {
        const auto value = [&](std::size_t side) {
          return FormatScalar(field->scalar,
                              Arguments(side).subspan(parameter.offset + field->offset));
        };
        return fmt::format("{} of arg{} is {} in A and {} in B", field->name, i, value(kA),
                           value(kB));
      }
      if (aggregates) return fmt::format("arg{} differs at byte {}", i, *at - parameter.offset);
      return fmt::format("arg{} is {} in A and {} in B", i,
                         FormatArgument(parameter, ValueOf(parameter, Arguments(kA))),
                         FormatArgument(parameter, ValueOf(parameter, Arguments(kB))));
    }
    return {};
  }

  [[nodiscard]] Reason OtherShape() const {
    Both<std::string> texts;
    for (const std::size_t side : kSides) {
      const Timeline& run = pairing_.run(side);
      const std::span<const std::uint32_t> shape = run.shapes[run.steps[steps_[side]].shape];
      texts[side] = fmt::format("grid ({}), block ({})", fmt::join(shape.subspan(0, 3), ","),
                                fmt::join(shape.subspan(3, 3), ","));
      if (shape[6] != 0) {
        texts[side] += fmt::format(", cluster ({})", fmt::join(shape.subspan(6, 3), ","));
      }
      if (shape[9] != 0) texts[side] += fmt::format(", {} shared bytes", shape[9]);
    }
    if (texts[kA] == texts[kB]) return {};
    return fmt::format("{} in A; {} in B", texts[kA], texts[kB]);
  }

  // A step of the same stream that changed one of its buffers before it in one run only.
  [[nodiscard]] Reason OtherOrder() const {
    const Timeline& run = pairing_.run(kA);
    for (StepIndex a = 0; a < run.end(); ++a) {
      const StepIndex b = pairing_.StepPartner(kA, a);
      if (b == kNoIndex || (a < steps_[kA]) == (b < steps_[kB]) ||
          run.steps[a].stream != run.steps[steps_[kA]].stream ||
          run.steps[a].thread != run.steps[steps_[kA]].thread) {
        continue;
      }
      bool shares = false;
      run.ForEachChange(a, [&](const StepChange& change) {
        for (const Link& link : links_) shares |= link.ends[kA].buffer == change.buffer;
      });
      if (shares) return fmt::format("it changed places with {}", run.NameOf(a).Brief());
    }
    return {};
  }

  [[nodiscard]] Reason Drift(const Leads& leads, Leads::Reach reach) const {
    for (const Taint* taint : leads.TaintsFor(steps_, links_, reach)) {
      if (taint->kind == Taint::Kind::kStale) continue;
      Comparison comparison = ComparisonOf(pairing_, taint->region, steps_, taint->steps);
      comparison.only = {{taint->extent}};
      if (Compare(comparison).count == 0) continue;
      return fmt::format("{} already differed within the tolerance after {}",
                         pairing_.buffer(kA, taint->region.start[kA].buffer).Label(),
                         pairing_.run(kA).NameOf(std::min(taint->steps[kA], steps_[kA])).Brief());
    }
    return {};
  }

  // Among the buffers that come with contents: a module's variables, or else those that the host
  // fills without a call. What the step itself `changed` may have held only garbage.
  [[nodiscard]] Reason OtherInitialValue(bool of_module, bool changed) const {
    const Timeline& run = pairing_.run(kA);
    for (BufferIndex a = 0; a < run.buffers.size(); ++a) {
      const Allocation& buffer = run.buffers[a];
      const BufferIndex b = pairing_.BufferPartner(kA, a);
      if (!buffer.initialised || b == kNoIndex || !buffer.LiveAt(steps_[kA]) ||
          IsModuleVariable(buffer) != of_module ||
          buffer.baseline == pairing_.buffer(kB, b).baseline) {
        continue;
      }
      const auto leads_here = [&](const Link& link) { return link.ends[kA].buffer == a; };
      bool skip = !of_module && buffer.kernel_argument && std::ranges::none_of(links_, leads_here);
      run.ForEachChange(steps_[kA],
                        [&](const StepChange& change) { skip |= !changed && change.buffer == a; });
      if (skip) continue;
      const Difference found =
          Compare(ComparisonOf(pairing_, WholeRegion(pairing_, {a, b}), steps_, {}));
      if (found.count == 0) continue;
      if (of_module) return fmt::format("{} starts with other contents", buffer.Label());
      return fmt::format("the host left other bytes in {}, from byte {}", buffer.Label(),
                         found.extent.begin);
    }
    return {};
  }

 private:
  [[nodiscard]] ByteView Arguments(std::size_t side) const {
    return pairing_.run(side).arguments(steps_[side]);
  }

  [[nodiscard]] std::optional<std::size_t> FirstDifferingByte(const Parameter& parameter) const {
    const Both<ByteView> values{ValueOf(parameter, Arguments(kA)),
                                ValueOf(parameter, Arguments(kB))};
    std::vector<bool> excused(parameter.size);
    ForEachWord(parameter, Arguments(kA), [&](std::size_t at, std::uint64_t a) {
      const auto b = Load<std::uint64_t>(Arguments(kB), at);
      const auto here = [&](const Link& link) { return link.ends[kA].position == at; };
      if (std::ranges::any_of(links_, here) || pairing_.SameTarget(a, b) ||
          LookLikeHostAddresses(a, b)) {
        std::fill_n(excused.begin() + static_cast<std::ptrdiff_t>(at - parameter.offset), 8, true);
      }
    });
    for (const ViewPair& view : ViewsIn(pairing_, steps_, parameter)) {
      std::fill_n(excused.begin() + static_cast<std::ptrdiff_t>(view.offset), view.size, true);
    }
    if (parameter.is_aggregate() && !parameter.layout) ExcusePadding(parameter, excused);
    for (std::size_t i = 0; i < parameter.size; ++i) {
      if (parameter.layout && FieldAt(parameter, i) == nullptr) continue;
      if (!excused[i] && values[kA][i] != values[kB][i]) return parameter.offset + i;
    }
    return {};
  }

  // Bytes that differed in earlier launches of this kernel, which did no harm there.
  void ExcusePadding(const Parameter& parameter, std::vector<bool>& excused) const {
    const Timeline& run = pairing_.run(kA);
    for (StepIndex a = 0; a < steps_[kA]; ++a) {
      const StepIndex b = pairing_.StepPartner(kA, a);
      if (b == kNoIndex || &run.routine(a) != &routine(kA) || run.steps[a].change_count == 0 ||
          &pairing_.run(kB).routine(b) != &routine(kB)) {
        continue;
      }
      const ByteView x = ValueOf(parameter, run.arguments(a));
      const ByteView y = ValueOf(parameter, pairing_.run(kB).arguments(b));
      for (std::size_t i = 0; i < parameter.size; ++i) excused[i] = excused[i] || x[i] != y[i];
    }
  }

  const Pairing& pairing_;
  Steps steps_;
  const std::vector<Link>& links_;
};

}  // namespace

std::optional<bool> SameCode(const Routine& a, const Routine& b) {
  const auto x = AsFingerprints(a.kernel.getCode());
  const auto y = AsFingerprints(b.kernel.getCode());
  return x.empty() || y.empty() ? std::nullopt : std::optional(x.front() == y.front());
}

Explanation Explain(const Pairing& pairing, const Leads& leads, Steps steps,
                    const std::vector<Link>& links, StepIndex first_relocation) {
  const Inquiry inquiry(pairing, steps, links);
  const Routine& a = inquiry.routine(kA);
  const Routine& b = inquiry.routine(kB);
  const std::optional<bool> same_code = SameCode(a, b);
  if (a.key != b.key && same_code != true) {
    return {Cause::kSequence, fmt::format("B ran {} in its place", b.signature.name)};
  }
  if (auto text = inquiry.OtherOrder()) return {Cause::kSequence, *text};
  // While the allocators have kept in step, another place in a slab is the program's choice.
  if (auto text = inquiry.OtherPointer(first_relocation >= steps[kA])) {
    return {Cause::kArguments, *text};
  }
  if (a.action == Action::kUpload) return {Cause::kHostInput, "the host sent other bytes"};
  if (auto text = inquiry.OtherValue(/*aggregates=*/false)) return {Cause::kArguments, *text};
  if (auto text = inquiry.OtherShape()) return {Cause::kLaunchShape, *text};
  if (auto text = inquiry.Drift(leads, Leads::Reach::kNear)) return {Cause::kDrift, *text};
  if (a.action == Action::kOpaque) return {Cause::kHostInput, "the call left other bytes"};
  if (auto text = inquiry.OtherInitialValue(/*of_module=*/false, /*changed=*/same_code != false)) {
    return {Cause::kHostInput, *text};
  }

  // A struct's bytes may be padding, so other code is the likelier cause.
  const Reason in_struct = inquiry.OtherValue(/*aggregates=*/true);
  const Timeline& run = pairing.run(kA);
  const bool unswept = run.steps[steps[kA]].spans || pairing.run(kB).steps[steps[kB]].spans;
  const std::string inputs =
      unswept ? "the steps just before it were not recorded," : "the inputs are identical";
  if (same_code == false && in_struct) {
    return {Cause::kCode,
            fmt::format("the machine code differs; {}, perhaps in padding", *in_struct)};
  }
  if (same_code == false) return {Cause::kCode, inputs + " and the machine code differs"};
  if (in_struct) return {Cause::kArguments, *in_struct};
  if (auto text = inquiry.OtherInitialValue(/*of_module=*/true, /*changed=*/true)) {
    return {Cause::kCode, *text};
  }
  if (a.is_transfer()) return {Cause::kSequence, "earlier work left other bytes for it to copy"};
  if (!same_code) return {Cause::kCode, inputs + " and the tapes do not identify the code"};
  if (auto text = inquiry.Drift(leads, Leads::Reach::kFar)) return {Cause::kDrift, *text};
  return {Cause::kNondeterminism,
          inputs + " and the machine code is the same: a race, atomics, or a read of fresh memory"};
}

}  // namespace warptape
