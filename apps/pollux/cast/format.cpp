#include "cast/format.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include <pollux/error.hpp>

namespace pollux::cast {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

/// The type and the hash.
constexpr std::size_t kBlockHeaderBytes = 1 + 8;
/// The kind, the mode, seconds and nanoseconds, and the sizes of the name and the data.
constexpr std::size_t kRecordHeaderBytes = 1 + 2 + 8 + 4 + 2 + 4;

[[noreturn]] void refuse_message() {
  throw Error{"a message makes no sense: run the same version of pollux cast on every host"};
}

template <class... Fields>
std::string encode_fields(const Fields&... fields) {
  std::string text;
  (text.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return text;
}

std::string encode_peer(const Peer& peer) {
  return encode_fields(peer.address().host, peer.address().port, peer.incarnation());
}

class Decoder {
 public:
  Decoder(Bytes message, Type type) : rest_{message} {
    if (field<Type>() != type) refuse_message();
  }

  [[nodiscard]] Bytes rest() const noexcept { return rest_; }

  Bytes bytes(std::size_t count) {
    if (count > rest_.size()) refuse_message();
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <class Field>
  Field field() {
    Field value{};
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  template <class Enum>
  Enum choice(Enum last) {
    const auto value = field<Enum>();
    if (value > last) refuse_message();
    return value;
  }

  Peer peer() { return Peer{Address{field<Ipv4>(), field<std::uint16_t>()}, field<Incarnation>()}; }

 private:
  Bytes rest_;
};

std::uint64_t chain_hash(Bytes records, std::uint64_t before) noexcept {
  return XXH3_64bits_withSeed(records.data(), records.size(), before);
}

}  // namespace

bool has_type(Bytes message, Type type) noexcept {
  return !message.empty() && message.front() == static_cast<std::byte>(type);
}

std::string Announcement::encode() const {
  std::string text = encode_fields(Type::announcement, totals.files, totals.bytes, report_port,
                                   static_cast<std::uint16_t>(receivers.size()));
  for (const Peer& receiver : receivers) text += encode_peer(receiver);
  return text + name;
}

Announcement Announcement::decode(Bytes message) {
  Decoder decoder{message, Type::announcement};
  Announcement result{.totals = {decoder.field<std::uint64_t>(), decoder.field<std::uint64_t>()},
                      .report_port = decoder.field<std::uint16_t>()};
  result.receivers.resize(decoder.field<std::uint16_t>());
  for (Peer& receiver : result.receivers) receiver = decoder.peer();
  result.name = as_text(decoder.rest());
  return result;
}

std::string Cancellation::encode() const { return encode_fields(Type::cancellation) + reason; }

Cancellation Cancellation::decode(Bytes message) {
  return {std::string{as_text(Decoder{message, Type::cancellation}.rest())}};
}

std::string Report::encode() const {
  return encode_fields(Type::report) + encode_peer(member) + encode_fields(state, blocks, bytes) +
         reason;
}

Report Report::decode(Bytes message) {
  Decoder decoder{message, Type::report};
  return {decoder.peer(), decoder.choice(State::failed), decoder.field<std::uint64_t>(),
          decoder.field<std::uint64_t>(), std::string{as_text(decoder.rest())}};
}

Packer::Packer(Allocate allocate, Ship ship)
    : allocate_{std::move(allocate)}, ship_{std::move(ship)} {}

void Packer::add(const Record& record) {
  const std::span room = make_room(record.name.size() + record.data.size());
  std::ranges::copy(record.data, std::ranges::copy(as_bytes(record.name), room.begin()).out);
  commit(record);
  if (record.kind == Record::Kind::end) ship();
}

std::size_t Packer::add_content(const Fill& fill) {
  const std::span room = make_room(1);
  const std::size_t size = fill(room);
  if (size != 0) commit({.kind = Record::Kind::content, .data = room.first(size)});
  return size;
}

std::span<std::byte> Packer::make_room(std::size_t bytes) {
  if (records_ == kBlockRecords || used_ + kRecordHeaderBytes + bytes > kBlockBytes) ship();
  if (block_.empty()) {
    block_ = allocate_();
    used_ = kBlockHeaderBytes;
  }
  return block_.subspan(used_ + kRecordHeaderBytes);
}

void Packer::commit(const Record& record) {
  const std::string header =
      encode_fields(record.kind, record.mode, std::int64_t{record.modified.tv_sec},
                    static_cast<std::uint32_t>(record.modified.tv_nsec),
                    static_cast<std::uint16_t>(record.name.size()),
                    static_cast<std::uint32_t>(record.data.size()));
  std::ranges::copy(as_bytes(header), block_.subspan(used_).begin());
  used_ += header.size() + record.name.size() + record.data.size();
  ++records_;
}

void Packer::ship() {
  hash_ = chain_hash(block_.first(used_).subspan(kBlockHeaderBytes), hash_);
  std::ranges::copy(as_bytes(encode_fields(Type::block, hash_)), block_.begin());
  block_ = {};
  records_ = 0;
  ship_(std::exchange(used_, 0));
}

std::vector<Record> Unpacker::unpack(Bytes block) {
  Decoder decoder{block, Type::block};
  const auto claimed = decoder.field<std::uint64_t>();
  hash_ = chain_hash(decoder.rest(), hash_);
  if (hash_ != claimed) throw Error{"what arrived does not match the sender's hash: cast again"};

  std::vector<Record> records;
  while (!decoder.rest().empty()) {
    Record& record = records.emplace_back();
    record.kind = decoder.choice(Record::Kind::end);
    record.mode = decoder.field<std::uint16_t>();
    record.modified = {decoder.field<std::int64_t>(), decoder.field<std::uint32_t>()};
    const auto name_size = decoder.field<std::uint16_t>();
    const auto data_size = decoder.field<std::uint32_t>();
    record.name = as_text(decoder.bytes(name_size));
    record.data = decoder.bytes(data_size);
  }
  return records;
}

}  // namespace pollux::cast
