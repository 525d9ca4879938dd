#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"
#include "net/interface.hpp"
#include "pmd-glue/packet.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// All headers of a full `more` frame. In the middle of a large message they differ from frame to
/// frame only in the number, so both ends handle such a run by copying or comparing one cache line.
class MiddleHead {
 public:
  static constexpr std::size_t kSize = sizeof(net::DatagramHeaders) + sizeof(Header) + kMorePadding;

  explicit MiddleHead(const pmd::Packet& first) noexcept : bytes_{load<Image>(first.data())} {}
  MiddleHead(const net::Interface& interface, const net::Route& route, const Header& header,
             std::size_t stride) noexcept
      : bytes_{} {
    interface.address(route, bytes_.data(), kSize + stride);
    header.write(&bytes_[sizeof(net::DatagramHeaders)]);
  }

  void write(std::byte* frame, Seq seq) const noexcept {
    store(frame, bytes_);
    store(frame + kSeqAt, seq);
  }

  /// For a frame of at least `kSize` bytes.
  [[nodiscard]] bool matches(const pmd::Packet& frame, Seq seq) const noexcept {
    constexpr std::size_t kRest = kSeqAt + sizeof seq;
    return std::memcmp(frame.data(), bytes_.data(), kSeqAt) == 0 &&
           load<Seq>(frame.data() + kSeqAt) == seq &&
           std::memcmp(frame.data() + kRest, bytes_.data() + kRest, kSize - kRest) == 0;
  }

 private:
  using Image = std::array<std::byte, kSize>;
  static constexpr std::size_t kSeqAt = sizeof(net::DatagramHeaders) + offsetof(Header, seq);

  Image bytes_;
};

}  // namespace pollux::transport
