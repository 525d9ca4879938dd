#include "transport/datagram_receiver.hpp"

#include <bit>
#include <limits>
#include <span>

namespace pollux::transport {

void DatagramReceiver::on_data(Mailbox& mailbox, const net::Datagram& datagram, const Frame& frame,
                               pmd::Packet& packet) noexcept {
  const Header& header = frame.header;
  const std::uint32_t messages = count_packed(frame.body);
  if (messages == 0) {
    context_.tally.add(Counter::drop_length);
    return;
  }
  const Peer from{datagram.route.address(), header.source()};
  const bool delivered = mailbox.deliver({from, frame.body, messages}, packet);
  if (!delivered) context_.tally.add(Counter::drop_over_budget);
  if (header.type() == FrameType::unreliable) return;
  begin_ack(mailbox, datagram.route, header);
  if (datagram.congested) header_.flags |= flag::kCongested;
  if (delivered) {
    arrived_ |= std::uint64_t{1} << (header.seq - body_.base);
  } else {
    header_.credit = {};
  }
}

void DatagramReceiver::on_probe(Mailbox& mailbox, const net::Route& route, const Header& header,
                                Instant stamp) noexcept {
  begin_ack(mailbox, route, header);
  header_.flags |= flag::kProbed;
  body_.probe = stamp;
}

void DatagramReceiver::begin_ack(const Mailbox& mailbox, const net::Route& route,
                                 const Header& header) noexcept {
  if (header_.ack_token != header.token ||
      PeerRecord::key_of(route_) != PeerRecord::key_of(route) ||
      header.seq - body_.base >= std::numeric_limits<decltype(arrived_)>::digits) {
    flush();
    route_ = route;
    header_ = Header::of(FrameType::ack, Token::none);
    header_.ack_token = header.token;
    header_.set_delay(context_.now() - context_.arrival());
    body_ = {.base = header.seq};
    arrived_ = 0;
  }
  header_.credit = Coarse{mailbox.budget.credit()};
}

void DatagramReceiver::send_ack() noexcept {
  const auto size = static_cast<std::size_t>(std::bit_width(arrived_) + 7) / 8;
  if (context_.send(route_, header_, body_, std::as_bytes(std::span{&arrived_, 1}).first(size))) {
    context_.tally.add(Counter::acks_sent);
  }
  header_.ack_token = Token::none;
}

}  // namespace pollux::transport
