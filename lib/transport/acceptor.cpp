#include "transport/acceptor.hpp"

#include <algorithm>

#include "transport/flow_sender.hpp"

namespace pollux::transport {

void Acceptor::on_open(const net::Route& route, const Frame& frame) noexcept {
  auto greeting = read_body<Greeting>(context_, frame);
  if (!greeting) return;
  const Mailbox* const mailbox = receiving_mailbox(route, frame);
  if (mailbox == nullptr) return;
  if (greeting->version < kVersion) {
    context_.tally.add(Counter::drop_version);
  } else if (greeting->frame_payload < kMinFramePayload) {
    context_.tally.add(Counter::drop_length);
  } else if (frame.header.token == Token::none || greeting->opener == Incarnation::any) {
    context_.tally.add(Counter::drop_token);
  } else {
    greeting->version = kVersion;
    greeting->acceptor = mailbox->incarnation;
    greeting->max_message = mailbox->options.max_message;
    greeting->frame_payload = static_cast<std::uint16_t>(
        std::min<std::size_t>(greeting->frame_payload, context_.parameters.frame_payload));
    context_.secrets.sign(*greeting, route, frame.header.token, context_.now());
    context_.send(route, Header::of(FrameType::cookie, frame.header.token), *greeting);
  }
}

void Acceptor::on_start(const net::Route& route, const Frame& frame) noexcept {
  const auto greeting = read_body<Greeting>(context_, frame);
  if (!greeting) return;
  Mailbox* const mailbox = receiving_mailbox(route, frame);
  if (mailbox == nullptr) return;
  const Token token = frame.header.token;
  PeerRecord* peer = context_.peers.find(route);
  if (!is_inbound(peer, token)) {
    if (greeting->acceptor != mailbox->incarnation ||
        !context_.secrets.verify(*greeting, route, token, context_.now()) ||
        (peer != nullptr && peer->inbound.opener != Incarnation::any &&
         greeting->issued <= peer->inbound.issued)) {
      refuse(route, frame, Refusal::dropped, Counter::drop_cookie);
      return;
    }
    peer = context_.peers.find_or_add(*mailbox, route);
    if (peer == nullptr) {
      refuse(route, frame, Refusal::dropped, Counter::drop_too_many_peers);
      return;
    }
    accept(*peer, token, *greeting);
  }
  peer->learn(route);
  receiver_of(context_, *peer).on_probe(greeting->stamp);
}

void Acceptor::accept(PeerRecord& peer, Token token, const Greeting& greeting) noexcept {
  context_.stop_task(peer.receiver);
  const bool same = peer.inbound.opener == greeting.opener;
  if (!same && peer.inbound.used) {
    peer.mailbox.notify(
        {.kind = Event::Kind::peer_reset, .peer = Peer{peer.route.address(), greeting.opener}});
  }
  peer.inbound = {.token = token,
                  .opener = greeting.opener,
                  .frame_payload = greeting.frame_payload,
                  .ordered = greeting.ordered != 0,
                  .used = same && peer.inbound.used,
                  .issued = greeting.issued};
  context_.tally.add(Counter::flows_accepted);
  if (peer.outbound.acceptor == greeting.opener) return;
  if (peer.flow_sender != nullptr) {
    peer.flow_sender->on_rival();
  } else {
    peer.outbound.close();
  }
}

void Acceptor::close_inbound(PeerRecord& peer) noexcept {
  if (peer.inbound.token == Token::none) return;
  Header header = Header::of(FrameType::reset, peer.inbound.token);
  if (peer.receiver != nullptr) {
    peer.receiver->send_ack();
    peer.receiver->acknowledge(header);
  }
  context_.send(peer.route, header,
                ResetBody{.refuser = peer.mailbox.incarnation, .refused = FrameType::probe});
  context_.interface.flush(context_.now());
  context_.stop_task(peer.receiver);
  peer.inbound.token = Token::none;
}

Mailbox* Acceptor::receiving_mailbox(const net::Route& route, const Frame& frame) noexcept {
  Mailbox* const mailbox = mailbox_at(route.local_port);
  if (mailbox != nullptr && mailbox->receiving && mailbox->accepts_peers) return mailbox;
  refuse(route, frame, Refusal::no_port, Counter::drop_no_port);
  return nullptr;
}

void Acceptor::refuse(const net::Route& route, const Frame& frame, Refusal why,
                      Counter cause) noexcept {
  context_.tally.add(cause);
  const FrameType type = frame.header.type();
  if (type == FrameType::unreliable) return;
  const Mailbox* const mailbox = mailbox_at(route.local_port);
  ResetBody reset{.refuser = mailbox != nullptr ? mailbox->incarnation : Incarnation::any,
                  .why = why,
                  .refused = type};
  if (type == FrameType::datagram_probe) {
    reset.stamp = frame.read<ProbeBody>().value_or(ProbeBody{}).stamp;
  }
  context_.send(route, Header::of(FrameType::reset, frame.header.token, frame.header.seq), reset);
}

}  // namespace pollux::transport
