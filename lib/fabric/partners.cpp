#include "partners.hpp"

#include <array>
#include <utility>

namespace pollux::fabric {
namespace {

/// Pollux sends a message in one piece by a quicker way.
constexpr std::size_t kLargestJoined = 256;

}  // namespace

Partner& Partners::find_or_add(Address address) {
  Partner& partner = partners_[address];
  partner.address = address;
  return partner;
}

bool Partners::meet(Partner& partner) noexcept {
  if (partner.life != Partner::Life::unmet) return false;
  partner.life = Partner::Life::alive;
  // This fails only once the daemon has gone, which comes as an event.
  if (partner.address != endpoint_->address())
    static_cast<void>(endpoint_->watch(Peer{partner.address}));
  return true;
}

void Partners::introduce(Partner& partner) {
  if (meet(partner)) send(partner, {.kind = Kind::hello});
}

bool Partners::submit(const Partner& partner, Bytes head, Bytes body,
                      OperationId notified) noexcept {
  const Peer peer{partner.address};
  Status status = Status::ok;
  if (notified == OperationId::none && head.size() + body.size() <= kLargestJoined) {
    std::array<std::byte, kLargestJoined> room;
    std::ranges::copy(body, std::ranges::copy(head, room.begin()).out);
    status = endpoint_->try_send(peer, Bytes{room}.first(head.size() + body.size()));
  } else {
    status = endpoint_->try_send(
        peer, std::array{head, body},
        {.tag = std::to_underlying(notified), .notify = notified != OperationId::none});
  }
  // The application may not call again for a long time.
  endpoint_->flush();
  // Whatever else refuses it, an event soon tells of.
  return status == Status::ok;
}

bool Partners::try_send(Partner& partner, Head head, Bytes body, OperationId notified) noexcept {
  head.credit = static_cast<std::uint32_t>(partner.matched);
  if (!partner.backlog.empty() || !submit(partner, bytes_of(head), body, notified)) return false;
  partner.matched = 0;
  return true;
}

void Partners::send(Partner& partner, Head head, Bytes body, OperationId notified) {
  if (try_send(partner, head, body, notified)) return;
  head.credit = static_cast<std::uint32_t>(std::exchange(partner.matched, 0));
  std::vector<std::byte> bytes(sizeof head + body.size());
  std::ranges::copy(body, std::ranges::copy(bytes_of(head), bytes.begin()).out);
  if (partner.backlog.empty()) backed_up_.push_back(&partner);
  partner.backlog.push_back({std::move(bytes), notified});
}

void Partners::credit(Partner& partner, std::size_t cost) {
  partner.matched += cost;
  // Mostly it rides on a message that goes that way anyhow.
  if (partner.matched >= kEagerCredit / 4 && !partner.is_gone())
    send(partner, {.kind = Kind::hello});
}

void Partners::send_backlogs() {
  std::erase_if(backed_up_, [this](Partner* partner) {
    auto& backlog = partner->backlog;
    while (!backlog.empty() &&
           submit(*partner, backlog.front().bytes, {}, backlog.front().notified))
      backlog.pop_front();
    return backlog.empty();
  });
}

}  // namespace pollux::fabric
