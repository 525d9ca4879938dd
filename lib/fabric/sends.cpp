#include "sends.hpp"

#include <rdma/fi_errno.h>

#include <utility>

namespace pollux::fabric {

bool Sends::start(Partner& to, const Send& send) {
  const std::size_t size = send.bytes.size();
  // Open MPI answers a synchronous send with an empty message, at a point where it cannot wait.
  if (to.unmatched >= (size == 0 && !send.injected ? 2 * kMostUnmatched : kMostUnmatched))
    return false;
  station_->partners.meet(to);
  Head head{.kind = Kind::eager,
            .tagged = static_cast<std::uint8_t>(send.tag.has_value()),
            .has_data = static_cast<std::uint8_t>(send.data.has_value()),
            .tag = send.tag.value_or(0),
            .data = send.data.value_or(0)};
  const bool has_credit = size <= kLargestEager && to.unmatched + cost_of(size) <= kEagerCredit;
  if ((has_credit || size <= kAlwaysEager) && send.level != Level::delivered)
    return start_eager(to, head, send);
  // An offer would have to wait for a call that the application has no reason to make.
  if (send.injected && !to.backlog.empty()) return false;
  head.kind = Kind::offer;
  start_offer(to, head, send);
  return true;
}

bool Sends::start_eager(Partner& to, const Head& head, const Send& send) {
  Partners& partners = station_->partners;
  if (send.level == Level::reusable && partners.try_send(to, head, send.bytes)) {
    send.report.deliver({});
  } else if (send.injected && send.level == Level::reusable) {
    return false;
  } else {
    const OperationId id = station_->next_id();
    pending_.emplace(id, Pending{&to, send.report});
    partners.send(to, head, send.bytes, id);
  }
  to.unmatched += cost_of(send.bytes.size());
  return true;
}

void Sends::start_offer(Partner& to, const Head& head, const Send& send) {
  const OperationId id = station_->next_id();
  Pending pending{.to = &to, .report = send.report, .bytes = send.bytes, .is_offer = true};
  if (send.injected) {
    pending.copy.assign(send.bytes.begin(), send.bytes.end());
    pending.bytes = pending.copy;
  }
  // Nothing writes to a region that may only be read.
  pending.region = station_->expose(
      {const_cast<std::byte*>(pending.bytes.data()), pending.bytes.size()}, Rights::read);
  const Offer offer{id, pending.bytes.size(), pending.region.key()};
  if (!pending_.emplace(id, std::move(pending)).first->second.copy.empty()) ++injected_;
  station_->partners.send(to, head, bytes_of(offer));
  to.unmatched += cost_of(0);
}

void Sends::on_request(Partner& from, const Request& request) {
  const auto found = pending_.find(request.send);
  if (found == pending_.end()) return;
  Pending& pending = found->second;
  if (pending.to != &from || pending.receive != OperationId::none ||
      request.size > pending.bytes.size())
    return;
  pending.bytes = pending.bytes.first(request.size);
  pending.receive = request.receive;
  requested_[&from].push_back(request.send);
}

void Sends::send_chunks() {
  for (auto at = requested_.begin(); at != requested_.end();) {
    std::deque<OperationId>& ids = at->second;
    for (; !ids.empty(); ids.pop_front()) {
      const auto found = pending_.find(ids.front());
      if (found != pending_.end() && !send_chunks(found->second)) break;
    }
    at = ids.empty() ? requested_.erase(at) : std::next(at);
  }
}

bool Sends::send_chunks(Pending& pending) {
  const Head head{.kind = Kind::chunk, .tag = std::to_underlying(pending.receive)};
  // The peer's share in Pollux bounds the copies that are on their way.
  while (!pending.bytes.empty()) {
    const Bytes chunk = pending.bytes.first(std::min(pending.bytes.size(), kChunkBytes));
    if (!station_->partners.try_send(*pending.to, head, chunk)) return false;
    pending.bytes = pending.bytes.subspan(chunk.size());
  }
  return true;
}

void Sends::on_done(const Partner& from, OperationId id) {
  if (const auto found = pending_.find(id); found != pending_.end() && found->second.to == &from)
    end(found);
}

void Sends::on_ending(const Event& event) {
  const auto found = pending_.find(OperationId{event.tag});
  if (found != pending_.end())
    end(found, event.kind == Event::Kind::failed ? FI_EHOSTUNREACH : 0, event.cause);
}

std::size_t Sends::fail_all(const Partner& to, bool has_left) {
  const std::size_t before = pending_.size();
  for (auto at = pending_.begin(); at != pending_.end();) {
    const auto candidate = at++;
    const Pending& pending = candidate->second;
    if (pending.to == &to && (pending.is_offer || !has_left))
      end(candidate, FI_EHOSTUNREACH, to.cause);
  }
  return before - pending_.size();
}

void Sends::end(Pendings::iterator at, int error, Cause cause) {
  const Report report = at->second.report;
  if (!at->second.copy.empty()) --injected_;
  pending_.erase(at);
  report.deliver({.error = error, .cause = cause});
}

}  // namespace pollux::fabric
