#include "bulk/grants.hpp"

#include <algorithm>
#include <chrono>

namespace pollux::bulk {
namespace {

using transport::kMaxWindow;

/// The oldest transfer's frames for each round trip, when it is not among the shortest.
constexpr std::uint32_t kOldestShare = 8;

/// Some round trips of a cluster.
constexpr Duration kPeriod = std::chrono::microseconds{50};
/// Of the port's rate, headers included. Above it, the port counts as full.
constexpr double kFull = 0.85;
/// Stopping a sender risks an idle port, so it waits for more proof than starting one.
constexpr unsigned kPeriodsToShrink = 4;
/// A software port's best pace is forgotten slowly, since its peer's core may get slower.
constexpr double kForgetting = 0.98;

}  // namespace

void Grants::add(Transfer& transfer) noexcept {
  transfer.scheduled = true;
  transfer.serial = serial_++;
  ranked_.insert(
      std::ranges::find_if(ranked_,
                           [&](const Transfer& other) { return other.missing > transfer.missing; }),
      transfer);
  if (++count_ == 2) {
    period_start_ = scheduler_.now();
    period_bytes_ = bytes_arrived();
  }
  assign();
}

void Grants::remove(Transfer& transfer) noexcept {
  transfer.ranked.unlink();
  bytes_done_ += transfer.size - transfer.missing;
  --count_;
  assign();
}

std::uint32_t Grants::grant(Transfer& transfer, transport::Task& receiver) noexcept {
  if (count_ > 1 && scheduler_.now() - period_start_ >= kPeriod) adapt();
  transfer.receiver = &receiver;
  return transfer.granted;
}

void Grants::adapt() noexcept {
  const std::uint64_t bytes = bytes_arrived();
  const double rate = static_cast<double>(bytes - period_bytes_) /
                      static_cast<double>((scheduler_.now() - period_start_).count());
  period_start_ = scheduler_.now();
  period_bytes_ = bytes;
  best_rate_ = std::max(best_rate_ * kForgetting, rate);
  if (rate <= kFull * (line_rate_ != 0 ? line_rate_ : best_rate_)) {
    running_ = std::min(running_ + running_ / 2 + 1, count_);
    full_periods_ = 0;
  } else if (++full_periods_ == kPeriodsToShrink) {
    running_ = std::min(running_, count_);
    running_ = std::max<std::size_t>(running_ - running_ / 8 - 1, 1);
    full_periods_ = 0;
  }
  assign();
}

void Grants::assign() noexcept {
  const auto oldest = std::ranges::min_element(ranked_, {}, &Transfer::serial);
  std::size_t rank = 0;
  for (Transfer& transfer : ranked_) {
    std::uint32_t granted = &transfer == &*oldest ? kOldestShare : 0;
    if (rank++ < running_) granted = kMaxWindow;
    if (granted > transfer.granted && transfer.receiver != nullptr)
      scheduler_.wake(*transfer.receiver);
    transfer.granted = granted;
  }
}

std::uint64_t Grants::bytes_arrived() const noexcept {
  std::uint64_t bytes = bytes_done_;
  for (const Transfer& transfer : ranked_) bytes += transfer.size - transfer.missing;
  return bytes;
}

}  // namespace pollux::bulk
