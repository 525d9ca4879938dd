#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <pollux/buffer.hpp>
#include <pollux/options.hpp>

namespace pollux::capture {

struct Interface {
  std::string name;
  std::string description;
};

/// Numbered as in the format.
enum class Direction : std::uint32_t { none, in, out };

struct Frame {
  /// Its place among the file's.
  std::uint32_t interface = 0;
  Duration since_epoch{};
  Direction direction = Direction::none;
  /// Before the snap length cut it to `bytes`.
  std::uint32_t size = 0;
  Bytes bytes;
  std::uint64_t missed_before = 0;
};

/// Makes the bytes of a pcapng file of Ethernet frames.
class Pcapng {
 public:
  Pcapng(std::span<const Interface> interfaces, std::size_t snap_length);

  void add(const Frame& frame);

  /// What has been made since the last `clear`.
  [[nodiscard]] Bytes bytes() const noexcept { return bytes_; }
  void clear() noexcept { bytes_.clear(); }

 private:
  template <class... Values>
  void put(const Values&... values);
  void put_padded(Bytes bytes);
  void put_option(std::uint16_t code, Bytes value);
  /// `body` puts the fields and the options.
  template <class Body>
  void put_block(std::uint32_t type, Body body);

  std::vector<std::byte> bytes_;
};

}  // namespace pollux::capture
