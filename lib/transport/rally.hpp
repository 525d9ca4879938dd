#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"
#include "net/interface.hpp"
#include "transport/wire.hpp"

/// A rally is a run of lone messages back and forth between two endpoints. Each end knows nearly
/// all of the next frame in both directions, and so does its work before that frame is due.
namespace pollux::transport {

class FlowSender;

/// All that comes before the message in a frame that carries only one.
struct LoneHead {
  [[nodiscard]] static LoneHead& of(const pmd::Packet& frame) noexcept {
    return *reinterpret_cast<LoneHead*>(frame.data());
  }

  static void resize(pmd::Packet& frame, std::size_t message_size) noexcept {
    frame.resize(sizeof(LoneHead) + message_size);
    of(frame).datagram.set_lengths(frame.size());
    store(of(frame).length.data(), static_cast<PackedLength>(message_size));
  }

  [[nodiscard]] Header header() const noexcept { return load<Header>(transport.data()); }
  [[nodiscard]] Seq seq() const noexcept { return load<Seq>(&transport[offsetof(Header, seq)]); }
  [[nodiscard]] std::size_t message_size() const noexcept {
    return load<PackedLength>(length.data());
  }

  net::DatagramHeaders datagram;
  std::array<std::byte, sizeof(Header)> transport;
  std::array<std::byte, sizeof(PackedLength)> length;
};

/// The last lone frame that was received. Another that differs only in its numbers and its length
/// needs no parsing.
class LastFrame {
 public:
  [[nodiscard]] const net::Route& route() const noexcept { return route_; }
  [[nodiscard]] Token token() const noexcept { return token_; }
  [[nodiscard]] Header header() const noexcept { return std::bit_cast<LoneHead>(words_).header(); }

  /// For a sound frame, of at least a `LoneHead`.
  void note(const net::Route& route, const pmd::Packet& frame) noexcept {
    route_ = route;
    note_like(frame);
    const LoneHead& head = LoneHead::of(frame);
    token_ = head.header().token;
    // Flags and marks must be answered.
    is_plain_ = head.header().flags == 0 && head.header().type() == FrameType::packed &&
                head.datagram.ip.service == net::Ipv4Header::kEcnCapable;
  }
  void note_like(const pmd::Packet& frame) noexcept { words_ = load<Words>(frame.data()); }

  [[nodiscard]] bool is_like(const pmd::Packet& frame) const noexcept {
    const std::size_t size = frame.bytes().size();
    if (!is_plain_ || size < sizeof(LoneHead)) return false;
    Word differs{};
    for (std::size_t i = 0; i < words_.size(); ++i) {
      differs |= (load<Word>(frame.data() + i * sizeof(Word)) ^ words_[i]) & kFixed[i];
    }
    const LoneHead& head = LoneHead::of(frame);
    return (differs[0] | differs[1]) == 0 && head.message_size() + sizeof head == size &&
           head.datagram.has_lengths_of(size);
  }

 private:
  using Word = std::uint64_t __attribute__((vector_size(16)));
  using Words = std::array<Word, sizeof(LoneHead) / sizeof(Word)>;

  static constexpr Words kFixed = [] {
    std::array<std::uint8_t, sizeof(LoneHead)> mask{};
    mask.fill(UINT8_MAX);
    const auto vary = [&](std::size_t at, std::size_t size) { std::fill_n(&mask[at], size, 0); };
    using net::DatagramHeaders;
    vary(offsetof(DatagramHeaders, ip.total_length), sizeof(net::Big16));
    vary(offsetof(DatagramHeaders, udp.length), sizeof(net::Big16));
    vary(sizeof(DatagramHeaders) + offsetof(Header, credit), 2 * sizeof(Coarse));
    vary(sizeof(DatagramHeaders) + offsetof(Header, seq), sizeof(Seq));
    vary(sizeof(DatagramHeaders) + offsetof(Header, ack), sizeof(Seq) + sizeof(PackedLength));
    const auto halves = std::bit_cast<std::array<std::uint64_t, 8>>(mask);
    return Words{Word{halves[0], halves[1]}, Word{halves[2], halves[3]}, Word{halves[4], halves[5]},
                 Word{halves[6], halves[7]}};
  }();

  Words words_{};
  net::Route route_;
  Token token_ = Token::none;
  bool is_plain_ = false;
};

/// The frame that a flow will send if its peer answers its last one, with all headers written.
struct NextFrame {
  /// The flow that sent the last lone message. It gets a frame if it sends the next as well.
  FlowSender* flow = nullptr;
  pmd::Packet packet;
  /// Of the flow's peer, and a copy of what the packet holds.
  std::uint64_t key = 0;
  Header header;
};

}  // namespace pollux::transport
