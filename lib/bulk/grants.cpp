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
/// Payload, as a part of the port's rate. Above it, the port counts as full.
constexpr double kFull = 0.9;
/// Frames. Larger steps build a queue, which shrinks the shortest transfer's congestion window.
constexpr std::size_t kSpareStep = 8;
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
  const Duration elapsed = scheduler_.now() - period_start_;
  const double rate =
      static_cast<double>(bytes - period_bytes_) / static_cast<double>(elapsed.count());
  period_start_ = scheduler_.now();
  period_bytes_ = bytes;
  best_rate_ = std::max(best_rate_ * kForgetting, rate);
  if (rate <= kFull * (line_rate_ != 0 ? line_rate_ : best_rate_)) {
    // When those in front are stuck, only a rare probe brings us here.
    const std::size_t most = kMaxWindow * count_ * count_;
    for (auto periods = elapsed / kPeriod; periods > 0 && spare_ != most; --periods) {
      spare_ = std::min(spare_ + spare_ / 3 + kSpareStep, most);
    }
  } else {
    spare_ = spare_ * 4 / 5;
  }
  assign();
}

void Grants::assign() noexcept {
  const auto oldest = std::ranges::min_element(ranked_, {}, &Transfer::serial);
  std::size_t rank = 0;
  for (Transfer& transfer : ranked_) {
    // By the square, so that a few take most of it, and yet many slow ones are soon reached.
    const std::size_t share = rank == 0 ? kMaxWindow : spare_ / (rank * rank);
    const auto granted = static_cast<std::uint32_t>(
        std::clamp<std::size_t>(share, &transfer == &*oldest ? kOldestShare : 0, kMaxWindow));
    if (granted > transfer.granted && transfer.receiver != nullptr)
      scheduler_.wake(*transfer.receiver);
    transfer.granted = granted;
    ++rank;
  }
}

std::uint64_t Grants::bytes_arrived() const noexcept {
  std::uint64_t bytes = bytes_done_;
  for (const Transfer& transfer : ranked_) bytes += transfer.size - transfer.missing;
  return bytes;
}

}  // namespace pollux::bulk
