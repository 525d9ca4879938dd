#include "transport/sender.hpp"

#include "transport/receiver.hpp"

#include "pmd-glue/port_needs.hpp"

namespace pollux::transport {

bool Sender::look_up() noexcept {
  if (const auto mac = context_.interface.find(peer_.route.host)) {
    peer_.route.mac = *mac;
    peer_.resolved = true;
  } else if (!waiting.is_linked()) {
    context_.interface.ask_for(peer_.route.host, context_.now());
    context_.unresolved.push_back(*this);
  }
  return peer_.resolved;
}

void Sender::resolve_again() noexcept {
  static_cast<void>(look_up());
  context_.interface.ask_for(peer_.route.host, context_.now());
}

bool Sender::attach(pmd::Packet& packet, std::byte* body, const Segment& segment) noexcept {
  net::Interface& interface = context_.interface;
  if (segment.length == 0 || !interface.uses_link(peer_.route)) return false;
  pmd::Packet chain;
  bool whole = true;
  std::size_t copied = 0;
  std::size_t segments = 1;
  segment.parcel->for_each_part(segment.offset, segment.length, [&](Bytes part, bool lendable) {
    if (!lendable && !chain) {
      body = copy_bytes(body, part);
      copied += part.size();
      return;
    }
    whole &= ++segments <= pmd::kMaxSegments;
    pmd::Packet next = whole ? interface.allocate() : pmd::Packet{};
    whole = static_cast<bool>(next);
    if (!whole) return;
    if (lendable) {
      interface.loans().lend(next, part);
    } else {
      next.resize(part.size());
      copy_bytes(next.data(), part);
      copied += part.size();
    }
    if (chain)
      chain.append(std::move(next));
    else
      chain = std::move(next);
  });
  if (!whole) return false;
  packet.resize(static_cast<std::size_t>(body - packet.data()));
  if (chain) packet.append(std::move(chain));
  segment.parcel->lent = true;
  context_.tally.add(Counter::bytes_copied, copied - std::min(copied, segment.overhead()));
  return true;
}

bool Sender::send_in_fragments(const pmd::Packet& scratch, Header header,
                               const Segment& segment) noexcept {
  const std::size_t count = peer_.path.fragments_for(segment.body_size(), context_.now());
  if (count == 1) return false;
  const Bytes body{scratch.data(), segment.copy_payload(segment.write_head(scratch.data()))};
  FragmentHead head{.type = header.type(),
                    .count = static_cast<std::uint8_t>(count),
                    .total = static_cast<std::uint16_t>(body.size())};
  header.retype(FrameType::fragment);
  // A short queue drops the end of each burst. The receiver keeps what it has, so each try starts
  // elsewhere.
  const std::uint64_t first = context_.secrets.draw() % count;
  for (std::size_t sent = 0; sent < count; ++sent) {
    head.index = static_cast<std::uint8_t>((first + sent) % count);
    // If the pool runs dry, the frame is lost like any other.
    if (!context_.send(peer_.route, header, head, body.subspan(head.offset(), head.length())))
      break;
  }
  context_.tally.add(Counter::bytes_copied, 2 * segment.payload_size());
  return true;
}

bool Sender::fail_all(Cause cause, Incarnation incarnation) noexcept {
  if (queue_.empty()) return false;
  const Failure failure{peer_.mailbox.next_failure(), incarnation};
  bool any_cut = false;
  while (!queue_.cut().empty()) any_cut |= fail(take_front(queue_.cut()), cause, failure);
  return fail_waiting(cause, failure,
                      [&](const Parcel& parcel) {
                        return parcel.sealed || failure.concerns(parcel.peer.incarnation());
                      }) ||
         any_cut;
}

bool Sender::fail(Parcel& parcel, Cause cause, const Failure& failure) noexcept {
  const bool is_reply = parcel.kind == Parcel::Kind::reply;
  if (!is_reply) {
    parcel.failure = failure;
    if (failure.id != FailureId::none) peer_.failure = failure;
  } else if (static_cast<Token>(parcel.remote().key) == peer_.inbound.token) {
    // The request would wait for ever. Its sender now finds that its flow has gone.
    peer_.inbound.token = Token::none;
    context_.stop_task(peer_.receiver);
  }
  parcel.cause = cause;
  end(parcel, 0);
  return !is_reply;
}

}  // namespace pollux::transport
