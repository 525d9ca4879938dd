#include "transfers.hpp"

#include <rdma/fi_errno.h>

#include <utility>

namespace pollux::fabric {

void Transfers::start(Partner& from, const Offer& offer, std::span<std::byte> buffer,
                      const Report& report, const Completion& completion) {
  const OperationId id = station_->next_id();
  const auto at = transfers_.emplace(id, Transfer{&from, offer, buffer, report, completion}).first;
  if (from.is_gone() || offer.send == OperationId::none)
    return end(at, FI_EHOSTUNREACH, from.cause);
  if (buffer.empty()) return end(at);
  Region& region = at->second.region;
  if (offer.key != RegionKey::none) region = station_->expose(buffer, Rights::write);
  if (region.key() == RegionKey::none) {
    request_chunks(id, at->second);
  } else {
    unstarted_[&from].push_back(id);
    start_gets();
  }
}

void Transfers::request_chunks(OperationId id, Transfer& transfer) {
  transfer.region.close();
  station_->partners.send(*transfer.from, {.kind = Kind::request},
                          bytes_of(Request{transfer.offer.send, id, transfer.buffer.size()}));
}

void Transfers::start_gets() {
  const auto is_started = [this](OperationId id) {
    const auto found = transfers_.find(id);
    if (found == transfers_.end()) return true;
    Transfer& transfer = found->second;
    const Status status =
        station_->endpoint.try_get({Peer{transfer.from->address}, transfer.offer.key},
                                   transfer.region.slice(), {.tag = std::to_underlying(id)});
    if (status == Status::would_block) return false;
    if (status != Status::ok) request_chunks(id, transfer);
    return true;
  };
  for (auto at = unstarted_.begin(); at != unstarted_.end();) {
    std::deque<OperationId>& ids = at->second;
    while (!ids.empty() && is_started(ids.front())) ids.pop_front();
    at = ids.empty() ? unstarted_.erase(at) : std::next(at);
  }
  station_->endpoint.flush();
}

void Transfers::on_chunk(const Partner& from, OperationId id, const Message& message) {
  const auto found = transfers_.find(id);
  if (found == transfers_.end() || found->second.from != &from) return;
  std::span<std::byte>& buffer = found->second.buffer;
  copy_out(message, sizeof(Head), buffer);
  buffer = buffer.subspan(std::min(buffer.size(), message.size() - sizeof(Head)));
  if (buffer.empty()) end(found);
}

void Transfers::on_ending(const Event& event) {
  const auto found = transfers_.find(OperationId{event.tag});
  if (found == transfers_.end()) return;
  // A sender that lives still waits to hear from us. The loss of one that does not is yet to come.
  event.kind == Event::Kind::failed ? request_chunks(found->first, found->second) : end(found);
}

std::size_t Transfers::fail_all(const Partner& from) {
  const std::size_t before = transfers_.size();
  for (auto at = transfers_.begin(); at != transfers_.end();) {
    if (const auto candidate = at++; candidate->second.from == &from)
      end(candidate, FI_EHOSTUNREACH, from.cause);
  }
  return before - transfers_.size();
}

void Transfers::end(Table::iterator at, int error, Cause cause) {
  Transfer transfer = std::move(transfers_.extract(at).mapped());
  if (error != 0) {
    transfer.completion.entry.len = 0;
    transfer.completion.error = error;
    transfer.completion.cause = cause;
  } else {
    station_->partners.send(*transfer.from,
                            {.kind = Kind::done, .tag = std::to_underlying(transfer.offer.send)});
  }
  transfer.report.deliver(transfer.completion);
}

}  // namespace pollux::fabric
