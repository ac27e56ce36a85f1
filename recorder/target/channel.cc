#include "recorder/target/channel.h"

#include <nlohmann/json.hpp>

namespace warptape {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint, low, high)
}  // namespace warptape

namespace warptape::target {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileEntry, name, size, fingerprint, executable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Open, run, workspace, abandoned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Opened, started)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, area, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wanted, positions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckLibraries, area, program, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lacking, libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlurmRequest, used, ranks, gpus, sbatch, srun)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, tape, recording_options, environment, folder, program,
                                   uploaded, build, results, cuda, command, time_limit,
                                   synchronised_by, ends_with, keeps_build, build_files, slurm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Array, runs, jobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attach, sizes, has_chunks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chunks, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reuse, name, count, remaining)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Consumed, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Raise, flag)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Piece, name, remaining)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, fate, troubles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ended, outcome, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, text)

namespace {

using Json = nlohmann::json;

struct Header {
  std::uint32_t kind;
  std::uint32_t fields_size;
  std::uint32_t payload_size;
};

// Room for an offer of about two million files.
constexpr std::uint32_t kMaxFieldsSize = std::uint32_t{256} << 20;

template <typename Kind>
Json FieldsOf(const Kind& message) {
  if constexpr (std::is_empty_v<Kind>) {
    return nullptr;
  } else {
    return message;
  }
}

template <typename Kind>
Message Decode(const Json& fields) {
  if constexpr (std::is_empty_v<Kind>) {
    return Kind{};
  } else {
    return fields.get<Kind>();
  }
}

template <typename... Kinds>
constexpr auto DecodersOf(const std::variant<Kinds...>* /*tag*/) {
  return std::array{&Decode<Kinds>...};
}

constexpr auto kDecoders = DecodersOf(static_cast<Message*>(nullptr));

// The library recurses into each level with no limit, so a megabyte could overflow the stack.
// Items of no stated length, and tags, which we never send, count as too deep. See RFC 8949.
bool IsShallow(std::string_view cbor) {
  constexpr std::size_t kDeepest = 16;
  std::vector<std::uint64_t> items_left{1};
  for (std::uint64_t at = 0; at < cbor.size() && !items_left.empty();) {
    const auto head = static_cast<std::uint8_t>(cbor[at++]);
    const int type = head >> 5;
    std::uint64_t count = head & 31;
    if (count > 27 || type == 6) return false;
    for (int size = count < 24 ? 0 : 1 << (std::exchange(count, 0) - 24);
         size > 0 && at < cbor.size(); --size) {
      count = (count << 8) | static_cast<std::uint8_t>(cbor[at++]);
    }
    --items_left.back();
    if (type >= 2 && type <= 5 && count > cbor.size()) return false;
    if (type == 2 || type == 3) at += count;
    if (type == 4 || type == 5) items_left.push_back(type == 5 ? 2 * count : count);
    if (items_left.size() > kDeepest) return false;
    while (!items_left.empty() && items_left.back() == 0) items_left.pop_back();
  }
  return true;
}

}  // namespace

bool Channel::Send(const Message& message, ByteView payload) {
  std::string bytes(sizeof(Header), '\0');
  Json::to_cbor(std::visit([](const auto& kind) { return FieldsOf(kind); }, message), bytes);
  const Header header{.kind = static_cast<std::uint32_t>(message.index()),
                      .fields_size = static_cast<std::uint32_t>(bytes.size() - sizeof(Header)),
                      .payload_size = static_cast<std::uint32_t>(payload.size())};
  std::memcpy(bytes.data(), &header, sizeof header);
  const std::scoped_lock lock(sending_);
  return out_.Write(AsBytes(bytes)) && out_.Write(payload);
}

Message Channel::Receive() {
  Header header{};
  if (!in_.Fill(std::as_writable_bytes(std::span(&header, 1)))) throw ConnectionLost();
  if (header.kind >= kDecoders.size() || header.fields_size > kMaxFieldsSize ||
      header.payload_size > kBlockSize) {
    throw Garbled();
  }
  body_.resize(header.fields_size + header.payload_size);
  if (!in_.Fill(body_)) throw ConnectionLost();
  payload_ = ByteView(body_).subspan(header.fields_size);

  const std::string_view fields = AsText(body_).substr(0, header.fields_size);
  if (!IsShallow(fields)) throw Garbled();
  Message message;
  try {
    message = kDecoders[header.kind](Json::from_cbor(fields));
  } catch (const Json::exception&) {
    throw Garbled();
  }
  if (const auto* failure = std::get_if<Failure>(&message)) {
    throw Error(ErrorKind::kSystem, "on {}: {}", peer_, failure->text);
  }
  return message;
}

Error Channel::Garbled() const {
  return {ErrorKind::kSystem,
          "{} sent data that is not warptape's. Does a login script there print in the background?",
          peer_};
}

}  // namespace warptape::target
