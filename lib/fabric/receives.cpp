#include "receives.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <utility>

namespace pollux::fabric {
namespace {

Completion describe(const Arrival& arrival) noexcept {
  return {.entry = {.flags = arrival.head.has_data != 0 ? FI_REMOTE_CQ_DATA : 0,
                    .len = arrival.offer.size,
                    .data = arrival.head.data,
                    .tag = arrival.head.tag},
          .source = arrival.from->address};
}

}  // namespace

void Receives::on_message(Partner& from, const Head& head, const Message& message) {
  Arrival arrival{&from, head, {.size = message.size() - sizeof head}};
  if (arrival.is_offer()) arrival.offer = read_part<Offer>(message, sizeof head);
  Queues& queues = queues_of(head.tagged != 0);
  if (const std::optional<Receive> receive = queues.posted.take(from.address, head.tag)) {
    if (!arrival.is_offer()) copy_out(message, sizeof head, receive->buffer);
    return finish(arrival, *receive);
  }
  if (!arrival.is_offer()) {
    arrival.bytes.resize(arrival.offer.size);
    copy_out(message, sizeof head, arrival.bytes);
  }
  queues.unexpected.add(std::move(arrival));
}

bool Receives::match(bool tagged, const Pattern& pattern, const Receive& receive) {
  UnexpectedMessages& unexpected = queues_of(tagged).unexpected;
  const auto age = unexpected.find(pattern);
  if (age) deliver(unexpected.take(*age), receive);
  return age.has_value();
}

bool Receives::peek(const Pattern& pattern, const Report& report, Fate fate) {
  UnexpectedMessages& unexpected = queues_of(true).unexpected;
  const auto age = unexpected.find(pattern);
  if (!age) return false;
  report.deliver(describe(unexpected.at(*age)));
  if (fate == Fate::claimed) claimed_.emplace(report.context, unexpected.take(*age));
  if (fate == Fate::discarded) discard(unexpected.take(*age));
  return true;
}

bool Receives::take_claimed(const Receive& receive, bool discard) {
  const auto claim = claimed_.extract(receive.report.context);
  if (claim.empty()) return false;
  if (discard) {
    receive.report.deliver(describe(claim.mapped()));
    this->discard(claim.mapped());
  } else {
    deliver(claim.mapped(), receive);
  }
  return true;
}

void Receives::deliver(const Arrival& arrival, const Receive& receive) {
  std::copy_n(arrival.bytes.begin(), std::min(arrival.bytes.size(), receive.buffer.size()),
              receive.buffer.begin());
  finish(arrival, receive);
}

void Receives::discard(const Arrival& arrival) { finish(arrival, {}); }

void Receives::finish(const Arrival& arrival, const Receive& receive) {
  Completion completion = describe(arrival);
  completion.entry.buf = receive.buffer.data();
  if (arrival.offer.size > receive.buffer.size()) {
    completion.entry.len = receive.buffer.size();
    completion.error = FI_ETRUNC;
    completion.overflow = arrival.offer.size - receive.buffer.size();
  }
  partners_->credit(*arrival.from, cost_of(arrival.is_offer() ? 0 : arrival.offer.size));
  if (arrival.is_offer()) {
    transfers_->start(*arrival.from, arrival.offer, receive.buffer.first(completion.entry.len),
                      receive.report, completion);
  } else {
    receive.report.deliver(completion);
  }
}

void Receives::cancel(void* context) {
  for (Queues& queues : queues_) {
    if (const auto receive = queues.posted.take_by_context(context))
      return receive->report.fail(FI_ECANCELED);
  }
}

std::size_t Receives::fail_all(const Partner& from, bool and_any) {
  // A successor at that address would take these numbers for its own sends.
  const auto withdraw = [&from](Arrival& arrival) {
    if (arrival.from == &from) arrival.offer.send = OperationId::none;
  };
  for (auto& [context, arrival] : claimed_) withdraw(arrival);
  std::size_t failed = 0;
  for (Queues& queues : queues_) {
    queues.unexpected.for_each(withdraw);
    for (const Receive& receive : queues.posted.take_all(from.address, and_any)) {
      receive.report.fail(FI_EHOSTUNREACH, from.cause);
      ++failed;
    }
  }
  return failed;
}

}  // namespace pollux::fabric
