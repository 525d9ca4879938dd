#include "capture/pcapng.hpp"

#include "base/bytes.hpp"
#include "base/mapping.hpp"

namespace pollux::capture {
namespace {

constexpr std::uint32_t kSectionBlock = 0x0a0d0d0a;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kPacketBlock = 6;

// Each type of block numbers its options for itself.
constexpr std::uint16_t kEndOfOptions = 0;
constexpr std::uint16_t kSectionApplication = 4;
constexpr std::uint16_t kInterfaceName = 2;
constexpr std::uint16_t kInterfaceDescription = 3;
constexpr std::uint16_t kInterfaceTimeDigits = 9;
constexpr std::uint16_t kPacketFlags = 2;
constexpr std::uint16_t kPacketDropCount = 4;

/// Tells the reader our byte order, in which all numbers are.
constexpr std::uint32_t kByteOrderMark = 0x1a2b3c4d;
constexpr std::uint16_t kMajorVersion = 1;
constexpr std::uint16_t kMinorVersion = 0;
constexpr std::int64_t kUnknownLength = -1;
constexpr std::uint16_t kEthernetLink = 1;
constexpr std::uint8_t kNanosecondDigits = 9;

template <class T>
Bytes image_of(const T& value) noexcept {
  return std::as_bytes(std::span{&value, 1});
}

}  // namespace

template <class... Values>
void Pcapng::put(const Values&... values) {
  const std::size_t at = bytes_.size();
  bytes_.resize(at + (sizeof values + ...));
  store_all(&bytes_[at], values...);
}

void Pcapng::put_padded(Bytes bytes) {
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  bytes_.resize(round_up(bytes_.size(), 4));
}

void Pcapng::put_option(std::uint16_t code, Bytes value) {
  put(code, static_cast<std::uint16_t>(value.size()));
  put_padded(value);
}

template <class Body>
void Pcapng::put_block(std::uint32_t type, Body body) {
  const std::size_t start = bytes_.size();
  std::uint32_t length = 0;
  put(type, length);
  body();
  put_option(kEndOfOptions, {});
  length = static_cast<std::uint32_t>(bytes_.size() + sizeof length - start);
  put(length);
  store(&bytes_[start + sizeof type], length);
}

Pcapng::Pcapng(std::span<const Interface> interfaces, std::size_t snap_length) {
  put_block(kSectionBlock, [&] {
    put(kByteOrderMark, kMajorVersion, kMinorVersion, kUnknownLength);
    put_option(kSectionApplication, as_bytes("pollux capture"));
  });
  for (const Interface& interface : interfaces) {
    put_block(kInterfaceBlock, [&] {
      put(kEthernetLink, std::uint16_t{}, static_cast<std::uint32_t>(snap_length));
      put_option(kInterfaceName, as_bytes(interface.name));
      put_option(kInterfaceDescription, as_bytes(interface.description));
      put_option(kInterfaceTimeDigits, image_of(kNanosecondDigits));
    });
  }
}

void Pcapng::add(const Frame& frame) {
  put_block(kPacketBlock, [&] {
    const auto time = static_cast<std::uint64_t>(frame.since_epoch.count());
    put(frame.interface, static_cast<std::uint32_t>(time >> 32U), static_cast<std::uint32_t>(time),
        static_cast<std::uint32_t>(frame.bytes.size()), frame.size);
    put_padded(frame.bytes);
    put_option(kPacketFlags, image_of(frame.direction));
    if (frame.missed_before != 0) put_option(kPacketDropCount, image_of(frame.missed_before));
  });
}

}  // namespace pollux::capture
