#include "transport/dispatcher.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/prefetch.hpp"
#include "transport/datagram_sender.hpp"
#include "transport/flow_sender.hpp"
#include "transport/receiver.hpp"

namespace pollux::transport {
namespace {

FlowSender* flow_sender_with(const PeerRecord* peer, Token token) noexcept {
  FlowSender* const sender = peer != nullptr ? peer->flow_sender : nullptr;
  return sender != nullptr && token != Token::none && sender->token() == token ? sender : nullptr;
}

DatagramSender* datagram_sender_with(const PeerRecord* peer, Token token) noexcept {
  if (peer == nullptr || peer->mailbox.options.mode != Mode::at_least_once) return nullptr;
  auto* const sender = static_cast<DatagramSender*>(peer->plain_sender);
  return sender != nullptr && sender->token() == token ? sender : nullptr;
}

bool is_middle(const net::Datagram& datagram) noexcept {
  constexpr auto kMore = std::byte{Header::of(FrameType::more, Token::none).kind};
  return datagram.payload.size() >= sizeof(Header) + stride_of(kMinFramePayload) &&
         datagram.payload[0] == kMore;
}

/// That is acknowledged.
bool carries_data(FrameType type) noexcept {
  return type == FrameType::packed || type == FrameType::begin || type == FrameType::more ||
         type == FrameType::remote || type == FrameType::datagram;
}

/// With more in flight, an acknowledgement may be what the flow is waiting for.
bool can_put_off(const PeerRecord& peer) noexcept {
  return peer.flow_sender == nullptr || peer.flow_sender->in_flight() <= 1;
}

}  // namespace

[[gnu::always_inline]] inline void Dispatcher::on_data(PeerRecord& peer,
                                                       const net::Datagram& datagram,
                                                       const Frame& frame,
                                                       pmd::Packet& packet) noexcept {
  peer.learn(datagram.route);
  if (peer.inbound.ordered) {
    receiver_of(context_, peer).on_data<true>(frame, packet, datagram.congested);
  } else {
    receiver_of(context_, peer).on_data<false>(frame, packet, datagram.congested);
  }
}

[[gnu::always_inline]] inline void Dispatcher::on_flow_frame(const net::Datagram& datagram,
                                                             const Frame& frame,
                                                             pmd::Packet& packet) noexcept {
  const Header& header = frame.header;
  PeerRecord* const peer = context_.peers.find(datagram.route);
  if (!is_inbound(peer, header.token)) [[unlikely]] {
    if (acceptor_.receiving_mailbox(datagram.route, frame) != nullptr) {
      acceptor_.refuse(datagram.route, frame, Refusal::unknown, Counter::drop_token);
    }
  } else if (header.type() != FrameType::probe) {
    on_data(*peer, datagram, frame, packet);
  } else if (const auto probe = read_body<ProbeBody>(context_, frame)) {
    peer->learn(datagram.route);
    receiver_of(context_, *peer).on_probe(probe->stamp);
  }
  if (FlowSender* const sender = flow_sender_with(peer, header.ack_token)) {
    sender->on_ack(acknowledgement_in(header));
  }
}

[[gnu::always_inline]] inline void Dispatcher::on_frame(const net::Datagram& datagram,
                                                        pmd::Packet& packet) noexcept {
  if (datagram.payload.size() < sizeof(Header)) [[unlikely]] {
    context_.tally.add(Counter::drop_truncated);
    return;
  }
  const Frame frame{load<Header>(datagram.payload.data()),
                    datagram.payload.subspan(sizeof(Header))};
  if (frame.header.version() != kVersion) [[unlikely]] {
    context_.tally.add(Counter::drop_version);
    return;
  }
  switch (frame.header.type()) {
    case FrameType::packed:
    case FrameType::begin:
    case FrameType::more:
    case FrameType::remote:
    case FrameType::probe: on_flow_frame(datagram, frame, packet); break;
    default: on_other(datagram, frame, packet);
  }
}

std::size_t Dispatcher::on_middle(const net::Datagram& datagram, pmd::Packet& packet,
                                  std::span<pmd::Packet> rest) noexcept {
  const MiddleHead head{packet};
  const auto header = load<Header>(datagram.payload.data());
  const PeerRecord* const peer = context_.peers.find(datagram.route);
  Receiver* const receiver = is_inbound(peer, header.token) ? peer->receiver : nullptr;
  const bool is_next = receiver != nullptr && receiver->is_new(header.seq) &&
                       datagram.payload.size() ==
                           sizeof header + kMorePadding + stride_of(peer->inbound.frame_payload) &&
                       !header.has(flag::kConfirm);
  on_frame(datagram, packet);
  // Its acknowledgement may have ended the flow.
  return is_next && peer->receiver == receiver ? receiver->on_middle(head, header.seq, rest) : 0;
}

[[gnu::noinline]] void Dispatcher::warm_flows(std::span<const pmd::Packet> burst) const noexcept {
  std::array<const PeerRecord*, pmd::kBurst> peers;
  std::size_t count = 0;
  std::uint64_t last = 0;
  for (const pmd::Packet& frame : burst.first(std::min(burst.size(), peers.size()))) {
    if (frame.bytes().size() < sizeof(net::DatagramHeaders)) continue;
    const net::DatagramHeaders& headers = net::DatagramHeaders::of(frame);
    const std::uint64_t key = PeerRecord::key_of(
        {Ipv4{headers.ip.source.value()}, headers.udp.source_port, headers.udp.destination_port});
    if (std::exchange(last, key) == key) continue;
    if ((peers[count] = context_.peers.guess(key)) != nullptr) prefetch(peers[count++]);
  }
  for (const PeerRecord* const peer : std::span{peers}.first(count)) {
    prefetch(peer->receiver);
    prefetch(peer->flow_sender);
    prefetch<Mailbox::kWarmBytes>(&peer->mailbox);
  }
  for (const PeerRecord* const peer : std::span{peers}.first(count)) peer->mailbox.warm();
}

void Dispatcher::dispatch(std::span<pmd::Packet> burst) noexcept {
  if (context_.has_many_tasks()) warm_flows(burst);
  context_.scheduler.read_clock();
  const std::size_t frames = burst.size();
  while (!burst.empty()) {
    pmd::Packet& packet = burst.front();
    burst = burst.subspan(1);
    net::Datagram datagram;
    if (!context_.interface.open(packet, datagram)) continue;
    if (burst.empty() || !is_middle(datagram)) {
      on_frame(datagram, packet);
    } else {
      burst = burst.subspan(on_middle(datagram, packet, burst));
    }
  }
  end_burst(frames);
}

[[gnu::noinline]] void Dispatcher::end_burst(std::size_t frames) noexcept {
  datagrams_.flush();
  context_.scheduler.absence().on_burst(frames);
  if (context_.interface.take_news()) context_.scheduler.wake_all(context_.unresolved);
}

[[gnu::noinline]] void Dispatcher::dispatch_one(const net::Datagram& datagram,
                                                pmd::Packet& packet) noexcept {
  context_.scheduler.read_clock();
  on_frame(datagram, packet);
  end_burst(1);
}

[[gnu::always_inline]] inline bool Dispatcher::continue_rally(pmd::Packet& packet) noexcept {
  if (!last_.is_like(packet)) return false;
  const PeerRecord* const peer = context_.peers.find(last_.route());
  if (!is_inbound(peer, last_.token()) || peer->receiver == nullptr || !can_put_off(*peer))
    return false;
  last_.note_like(packet);
  return put_off_ = peer->receiver->take_lone(LoneHead::of(packet).seq(), packet);
}

[[gnu::noinline, gnu::flatten]] void Dispatcher::hurry(pmd::Packet& packet) noexcept {
  constexpr std::uint8_t kPacked = Header::of(FrameType::packed, Token::none).kind;
  constexpr std::uint8_t kRemote = Header::of(FrameType::remote, Token::none).kind;
  net::Datagram datagram;
  if (!context_.interface.open(packet, datagram)) return end_burst(1);
  PeerRecord* const peer = context_.peers.find(datagram.route);
  const Header header = datagram.payload.size() < sizeof(Header) + sizeof(PackedLength)
                            ? Header{}
                            : load<Header>(datagram.payload.data());
  if ((header.kind != kPacked && header.kind != kRemote) || !is_inbound(peer, header.token) ||
      !can_put_off(*peer)) [[unlikely]] {
    return dispatch_one(datagram, packet);
  }

  last_.note(datagram.route, packet);
  put_off_ = true;
  on_data(*peer, datagram, {header, datagram.payload.subspan(sizeof(Header))}, packet);
  if (context_.scheduler.has_ready()) take_put_off();
}

[[gnu::noinline]] void Dispatcher::take_put_off() noexcept {
  put_off_ = false;
  context_.scheduler.read_clock();
  PeerRecord* const peer = context_.peers.find(last_.route());
  if (peer != nullptr && peer->receiver != nullptr) peer->receiver->plan_late_ack();
  const Header header = last_.header();
  if (FlowSender* const sender = flow_sender_with(peer, header.ack_token)) {
    sender->on_ack(acknowledgement_in(header));
  }
  context_.scheduler.absence().on_burst(1);
}

[[gnu::noinline]] void Dispatcher::on_other(const net::Datagram& datagram, const Frame& frame,
                                            pmd::Packet& packet) noexcept {
  switch (frame.header.type()) {
    case FrameType::ack: on_ack(datagram.route, frame); break;
    case FrameType::open: acceptor_.on_open(datagram.route, frame); break;
    case FrameType::cookie: on_cookie(datagram.route, frame); break;
    case FrameType::start: acceptor_.on_start(datagram.route, frame); break;
    case FrameType::reset: on_reset(datagram.route, frame); break;
    case FrameType::unreliable:
    case FrameType::datagram:
    case FrameType::datagram_probe: on_plain_frame(datagram, frame, packet); break;
    case FrameType::fragment: on_fragment(datagram, frame); break;
    default: context_.tally.add(Counter::drop_type);
  }
}

void Dispatcher::on_fragment(net::Datagram datagram, const Frame& frame) noexcept {
  const auto head = read_body<FragmentHead>(context_, frame);
  if (!head) return;
  const Bytes part = frame.body.subspan(sizeof *head);
  if (!carries_data(head->type)) return context_.tally.add(Counter::drop_type);
  if (!fragments_.is_sound(*head, part)) return context_.tally.add(Counter::drop_length);
  // The sender's probes will be refused in its stead.
  if (head->type != FrameType::datagram &&
      !is_inbound(context_.peers.find(datagram.route), frame.header.token))
    return context_.tally.add(Counter::drop_token);
  const Bytes body =
      fragments_.add(PeerRecord::key_of(datagram.route), frame.header, *head, part, context_.now());
  pmd::Packet whole = body.empty() ? pmd::Packet{} : context_.interface.allocate();
  if (!whole) return;
  Header header = frame.header;
  header.retype(head->type);
  std::byte* const payload = net::Interface::payload_of(whole);
  datagram.payload = {payload, copy_bytes(header.write(payload), body)};
  whole.resize(sizeof(net::DatagramHeaders) + datagram.payload.size());
  context_.tally.add(Counter::bytes_copied, 2 * body.size());
  on_frame(datagram, whole);
}

void Dispatcher::on_plain_frame(const net::Datagram& datagram, const Frame& frame,
                                pmd::Packet& packet) noexcept {
  if (datagram.route.local_port == kEchoPort && frame.header.type() == FrameType::unreliable &&
      acceptor_.mailbox_at(kEchoPort) == nullptr) [[unlikely]]
    return echo(datagram.route, frame);
  Mailbox* const mailbox = acceptor_.receiving_mailbox(datagram.route, frame);
  if (mailbox == nullptr) return;
  const Incarnation wanted = frame.header.destination();
  if (wanted != Incarnation::any && wanted != mailbox->incarnation) {
    acceptor_.refuse(datagram.route, frame, Refusal::unknown, Counter::drop_token);
  } else if (frame.header.type() != FrameType::datagram_probe) {
    datagrams_.on_data(*mailbox, datagram, frame, packet);
  } else if (const auto probe = read_body<ProbeBody>(context_, frame)) {
    datagrams_.on_probe(*mailbox, datagram.route, frame.header, probe->stamp);
  }
}

void Dispatcher::echo(const net::Route& route, const Frame& frame) noexcept {
  // Two engines must not be made to echo each other for ever.
  if (route.port == kEchoPort || frame.body.size() > context_.parameters.plain_payload() ||
      count_packed(frame.body) == 0) {
    context_.tally.add(Counter::drop_no_port);
    return;
  }
  Header header = Header::of(FrameType::unreliable, Token::none);
  header.address(Incarnation::any, frame.header.source());
  context_.send(route, header, load<PackedLength>(frame.body.data()),
                frame.body.subspan(sizeof(PackedLength)));
}

void Dispatcher::on_ack(const net::Route& route, const Frame& frame) noexcept {
  const Header& header = frame.header;
  const auto body = read_body<AckBody>(context_, frame);
  if (!body) return;
  Acknowledgement ack = acknowledgement_in(header);
  ack.congested = header.has(flag::kCongested);
  ack.duplicate = header.has(flag::kDuplicate);
  ack.taken = body->taken;
  if (header.has(flag::kProbed)) ack.probe = body->probe;
  ack.base = body->base;
  ack.bitmap = frame.body.subspan(sizeof(AckBody));
  const PeerRecord* const peer = context_.peers.find(route);
  if (FlowSender* const flow = flow_sender_with(peer, header.ack_token)) {
    flow->on_ack(ack);
  } else if (DatagramSender* const plain = datagram_sender_with(peer, header.ack_token)) {
    plain->on_ack(ack);
  } else {
    context_.tally.add(Counter::drop_token);
  }
}

void Dispatcher::on_cookie(const net::Route& route, const Frame& frame) noexcept {
  const auto cookie = read_body<Greeting>(context_, frame);
  if (!cookie) return;
  if (FlowSender* const sender = flow_sender_with(context_.peers.find(route), frame.header.token)) {
    sender->on_cookie(*cookie);
  } else {
    context_.tally.add(Counter::drop_token);
  }
}

void Dispatcher::on_reset(const net::Route& route, const Frame& frame) noexcept {
  const Header& header = frame.header;
  const auto reset = read_body<ResetBody>(context_, frame);
  if (!reset) return;
  PeerRecord* const peer = context_.peers.find(route);
  if (FlowSender* const flow = flow_sender_with(peer, header.token)) {
    if (header.ack_token == header.token) flow->on_ack(acknowledgement_in(header));
    flow->on_reset(*reset);
  } else if (DatagramSender* const plain = datagram_sender_with(peer, header.token)) {
    plain->on_reset(*reset, header.seq);
  } else if (peer != nullptr && header.token != Token::none &&
             peer->outbound.token == header.token) {
    peer->outbound.close();
  } else {
    context_.tally.add(Counter::drop_token);
  }
}

}  // namespace pollux::transport
