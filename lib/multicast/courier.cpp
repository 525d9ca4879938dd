#include "multicast/courier.hpp"

#include <bit>
#include <chrono>
#include <utility>

namespace pollux::multicast {
namespace {

/// So that a group is repaired within 50 ms of `peer_timeout`.
constexpr Duration kWatchPace = std::chrono::milliseconds{40};
constexpr Duration kLoanRetry = std::chrono::milliseconds{1};

bool is_engine(const Peer& peer) noexcept {
  return peer.address().port == kGroupPort && peer.incarnation() != Incarnation::any;
}

}  // namespace

Courier::Courier(transport::Transport& transport, transport::PortReserve& reserve, Depot& depot,
                 Tally& tally, Addressee& addressee)
    : Mailbox{{.port = kGroupPort, .max_message = sizeof(Head) + kLargestView},
              transport.secrets().draw_name<Incarnation>(),
              reserve},
      transport_{transport},
      depot_{depot},
      tally_{tally},
      addressee_{addressee},
      lost_{depot.memory()} {
  watch_pace = kWatchPace;
  transport.bind(*this);
}

Courier::~Courier() {
  transport_.unbind(*this);
  while (!on_loan_.empty()) errands_.destroy(&take_front(on_loan_));
}

void Courier::send(const Peer& engine, const Cell& cell) noexcept {
  if (transport_.parcels().full() || errands_.full()) [[unlikely]]
    return lose(engine);
  Errand& errand = *errands_.create(cell);
  const transport::Piece piece{cell.cargo.get(), cell.offset, cell.size};
  // Only an application's bytes count as payload.
  const transport::LargeContent content{
      .block = std::as_writable_bytes(std::span{&errand.head, 1}),
      .in_block = sizeof(Head),
      .size = sizeof(Head) + cell.size,
      .overhead = static_cast<std::uint32_t>(sizeof(Head) + (cell.head.is_cell() ? 0 : cell.size))};
  transport_.submit(*this, {.peer = engine,
                            .seen = seen_,
                            .origin = transport::Origin{reinterpret_cast<std::uintptr_t>(&errand)},
                            .packed = std::as_bytes(std::span{&piece, cell.size != 0 ? 1U : 0U}),
                            .large = &content});
}

void Courier::end(transport::Parcel& parcel, std::size_t /*window_bytes*/) noexcept {
  Errand& errand = *std::bit_cast<Errand*>(parcel.origin);
  const bool failed = parcel.cause != Cause::none;
  if (failed) [[unlikely]] {
    if (is_after(parcel.failure.id, seen_)) seen_ = parcel.failure.id;
    // A join is for whoever is there, and is simply made again.
    if (parcel.peer.incarnation() != Incarnation::any) lose(parcel.peer);
  }
  if (failed && parcel.lent) [[unlikely]] {
    loans_ = transport_.loans().ticket();
    on_loan_.push_back(errand);
    transport_.scheduler().wake(*this);
  } else {
    errands_.destroy(&errand);
  }
  transport_.parcels().destroy(parcel);
}

void Courier::notify(const Event& event) noexcept {
  if (event.kind == Event::Kind::peer_dead) lose(event.peer);
}

void Courier::lose(const Peer& engine) noexcept {
  lost_.insert(engine);
  transport_.scheduler().wake(*this);
}

bool Courier::transmit() noexcept {
  // Only those so far: telling of one may lose another.
  for (const Peer& engine : std::exchange(lost_, std::pmr::set<Peer>{depot_.memory()})) {
    addressee_.on_lost(engine);
  }
  if (loans_ && !transport_.loans().are_back(*loans_)) {
    transport_.scheduler().expire_by(*this, transport_.scheduler().now() + kLoanRetry);
    return false;
  }
  loans_.reset();
  while (!on_loan_.empty()) errands_.destroy(&take_front(on_loan_));
  return false;
}

bool Courier::deliver(const transport::Delivery& delivery, pmd::Packet& packet) noexcept {
  if (!has_room() && !delivery.forced) [[unlikely]]
    return false;
  if (delivery.messages != 1 ||
      delivery.packed.size() < sizeof(detail::PackedLength) + sizeof(Head) ||
      !is_engine(delivery.from)) [[unlikely]] {
    tally_.add(Counter::drop_group);
    return true;
  }
  const Bytes message = delivery.packed.subspan(sizeof(detail::PackedLength));
  const Bytes body = message.subspan(sizeof(Head));
  Cell cell{.head = load<Head>(message.data()), .size = body.size()};
  if (!body.empty() && !(cell.cargo = depot_.keep(body, packet))) [[unlikely]] {
    cell.cargo = depot_.copy(body);
    if (cell.head.is_cell()) tally_.add(Counter::bytes_copied, body.size());
  }
  addressee_.on_cell(delivery.from, std::move(cell));
  return true;
}

transport::Landing* Courier::begin(transport::PeerRecord& /*peer*/,
                                   const transport::Offer& offer) noexcept {
  if (!has_room()) return nullptr;
  Arrival& arrival = *arrivals_.create();
  arrival.size = arrival.missing = offer.size;
  // There are no regions here, so an operation's bytes are dropped.
  if (offer.remote == nullptr) {
    arrival.cargo = depot_.make_block(offer.size);
    arrival.memory = arrival.cargo->base;
  }
  return &arrival;
}

void Courier::complete(transport::PeerRecord& peer, transport::Landing& landing) noexcept {
  auto& arrival = static_cast<Arrival&>(landing);
  const Peer from{peer.route.address(), peer.inbound.opener};
  if (arrival.cargo && is_engine(from)) {
    addressee_.on_cell(from, {load<Head>(arrival.memory), arrival.cargo, sizeof(Head),
                              arrival.size - sizeof(Head)});
  } else {
    tally_.add(Counter::drop_group);
  }
  abandon(landing);
}

void Courier::abandon(transport::Landing& landing) noexcept {
  arrivals_.destroy(&static_cast<Arrival&>(landing));
}

}  // namespace pollux::multicast
