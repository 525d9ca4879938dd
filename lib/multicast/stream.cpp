#include "multicast/stream.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "multicast/membership.hpp"

namespace pollux::multicast {
namespace {

/// Progress is reported after this part of a window, or this long, unless somebody is waiting.
constexpr std::uint32_t kReportsPerWindow = 4;
constexpr Duration kReportDelay = std::chrono::microseconds{100};
/// Bounds a turn, where no child's credit does.
constexpr int kCutsPerTurn = 2 * pmd::kBurst;

}  // namespace

Stream::Stream(Context& context, Membership& group, MemberId id, Use use, Member* sender) noexcept
    : context_{context},
      group_{group},
      id_{id},
      use_{use},
      window_{group.view().rules.window},
      children_{context.depot.memory()},
      cells_{context.depot.memory()},
      sender_{sender} {}

void Stream::unplace() noexcept {
  if (placed_ && is_root()) {
    release();
  } else if (placed_) {
    cells_.clear();
  }
  placed_ = begun_ = false;
  waiting.unlink();
}

void Stream::restart(const Position& position) noexcept {
  parent_ = position.parent;
  depth_ = position.depth;
  children_.clear();
  for (const Peer& child : position.children) children_.push_back({.engine = child});
  placed_ = true;
  if (is_root()) begin_at(front_);
  context_.scheduler.wake(*this);
}

void Stream::begin_at(Seq first) noexcept {
  begun_ = true;
  front_ = reported_ack_ = reported_front_ = urgent_until_ = first;
  if (!unused_ || *unused_ < first) unused_ = unconfirmed_ = first;
  for (Child& child : children_) child = {child.engine, first, first + window_, first};
}

void Stream::abandon(Cause cause) noexcept {
  const auto fail = [&](const SharedCargo& cargo) {
    if (sender_ != nullptr && cargo) cargo->parcel->cause = cause;
  };
  for (const Held& held : cells_) fail(held.cell.cargo);
  fail(cutting_);
}

bool Stream::on_cell(Cell&& cell) noexcept {
  if (!begun_) begin_at(cell.head.seq);
  if (cell.head.seq != end() || cells_.size() >= window_) return false;
  if (cell.head.urgent != 0) urgent_until_ = cell.head.seq + 1;
  cells_.push_back({std::move(cell)});
  context_.scheduler.wake(*this);
  return true;
}

bool Stream::on_report(const Peer& child, const Head& report) noexcept {
  const auto from = std::ranges::find(children_, child, &Child::engine);
  if (!begun_ || from == children_.end()) return false;
  const Seq limit{static_cast<std::uint32_t>(report.value)};
  if (report.seq - from->acked > from->next - from->acked ||
      limit - from->limit > from->next + window_ - from->limit) {
    return false;
  }
  // The child has waited long enough already.
  report_due_ |= report.seq != from->acked;
  from->acked = report.seq;
  from->limit = limit;
  context_.scheduler.wake(*this);
  return true;
}

bool Stream::sequence(const Cell& cell, Stream& source) noexcept {
  if (!is_open()) {
    if (!source.waiting.is_linked()) sources_.push_back(source);
    return false;
  }
  Cell own = cell;
  // A member that leaves must get its memory back, however slow the others are.
  if (cell.cargo && cell.cargo->parcel != nullptr && cell.head.member != kCreator) {
    own.cargo = context_.depot.copy(cell.bytes());
    own.offset = 0;
    group_.charge_for(own);
    context_.tally.add(Counter::bytes_copied, cell.size);
  }
  sequence(std::move(own), cell.head.seq);
  forward();
  use();
  return true;
}

void Stream::sequence(Cell cell, Seq in_source) noexcept {
  cell.head.sequenced = 1;
  cell.head.seq = end();
  cells_.push_back({std::move(cell), in_source});
  context_.scheduler.wake(*this);
}

void Stream::on_confirmed(Seq seq) noexcept {
  unconfirmed_ = seq + 1;
  report_due_ = true;
  context_.scheduler.wake(*this);
}

bool Stream::is_open() const noexcept {
  const Seq next = end();
  return begun_ && unused_ == next && std::ranges::all_of(children_, [&](const Child& child) {
           return child.next == next && next < child.limit;
         });
}

Seq Stream::acked() const noexcept {
  Seq all = std::min(end(), use_ == Use::sequence ? unconfirmed_ : unused_.value_or(front_));
  for (const Child& child : children_) all = std::min(all, child.acked);
  return all;
}

bool Stream::transmit() noexcept {
  if (!begun_ || !group_.is_running()) return false;
  int cuts = 0;
  for (;; ++cuts) {
    forward();
    use();
    if (cuts == kCutsPerTurn || !cut()) break;
  }
  release();
  if (!is_root()) report();
  if (!sources_.empty() && is_open()) context_.scheduler.wake_all(sources_);
  if (cuts == kCutsPerTurn) context_.scheduler.wake(*this);
  return false;
}

bool Stream::cut() noexcept {
  if (sender_ == nullptr || (!cutting_ && sender_->waiting.empty()) || !is_open()) return false;
  if (!cutting_) {
    transport::Parcel& parcel = take_front(sender_->waiting);
    cutting_ = context_.depot.wrap(parcel, sender_->application.mailbox());
    if (parcel.is_large() && parcel.size() > group_.view().rules.max_message) {
      parcel.cause = Cause::too_large;
      cutting_.reset();
      return true;
    }
    parcel.exposure = 1;
    cutting_->window_bytes = (depth_ + 1) * window_ * context_.cell_payload;
    sender_->sending = true;
  }
  const transport::Parcel& parcel = *cutting_->parcel;
  Cell cell{group_.view().head(Kind::packed, id_, parcel.size()), cutting_, cut_,
            std::min(parcel.size() - cut_, context_.cell_payload), parcel.messages};
  if (parcel.is_large()) cell.head.kind = cut_ == 0 ? Kind::first : Kind::more;
  cell.head.seq = end();
  cell.head.number = number_;
  cut_ += cell.size;
  if (cut_ == parcel.size()) {
    cell.head.urgent = static_cast<std::uint8_t>(parcel.urgent);
    number_ += parcel.messages;
    cut_ = 0;
    cutting_.reset();
  }
  cells_.push_back({std::move(cell)});
  return true;
}

void Stream::forward() noexcept {
  const Seq last = end();
  for (Child& child : children_) {
    const Seq from = child.next;
    for (; child.next != last && child.next < child.limit; ++child.next) {
      Cell& cell = at(child.next);
      cell.head.view = group_.view().id;
      context_.courier.send(child.engine, cell);
    }
    if (sender_ == nullptr) context_.tally.add(Counter::frames_forwarded, child.next - from);
  }
}

void Stream::use() noexcept {
  if (!unused_) return;
  for (Seq& next = *unused_; next < end(); ++next) {
    const Cell& cell = at(next);
    if (use_ == Use::deliver && !group_.deliver(cell, *this)) return;
    if (use_ == Use::sequence && !group_.sequenced().sequence(cell, *this)) return;
  }
}

void Stream::release() noexcept {
  if (!begun_) return;
  Seq done = is_root() ? acked() : std::min(end(), unused_.value_or(front_));
  for (const Child& child : children_) done = std::min(done, child.next);
  for (; front_ < done; ++front_, cells_.pop_front()) {
    const Held& held = cells_.front();
    if (id_ == kSequenced && is_root()) group_.on_confirmed(held.cell.head.member, held.in_source);
  }
  if (sender_ != nullptr && cells_.empty() && !cutting_ && std::exchange(sender_->sending, false) &&
      sender_->in_barrier) {
    sender_->enter_barrier();
  }
}

void Stream::report() noexcept {
  const Seq ack = std::max(acked(), reported_ack_);
  const bool due = std::exchange(report_due_, false);
  const std::uint32_t progress = std::max(ack - reported_ack_, front_ - reported_front_);
  if (progress == 0 || !parent_) return;
  const bool awaited = ack != reported_ack_ && (due || reported_ack_ < urgent_until_);
  if (!awaited && !std::exchange(overdue_, false) && progress * kReportsPerWindow < window_) {
    context_.scheduler.expire_by(*this, context_.now() + kReportDelay);
    return;
  }
  Head head = group_.view().head(Kind::report, id_, (front_ + window_).value());
  head.seq = reported_ack_ = ack;
  reported_front_ = front_;
  urgent_until_ = std::max(urgent_until_, ack);
  context_.courier.send(*parent_, {head});
}

void Stream::expire() noexcept {
  overdue_ = true;
  context_.scheduler.wake(*this);
}

}  // namespace pollux::multicast
