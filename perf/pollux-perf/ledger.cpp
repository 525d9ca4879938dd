#include "ledger.hpp"

#include <algorithm>
#include <limits>

namespace pollux::perf {
namespace {

/// Bounds the memory. A message from a gap older than these stays lost, and counts as a duplicate.
constexpr std::size_t kMaxGaps = kMaxWindow;
constexpr std::size_t kByteValues = 256;

}  // namespace

Ledger::Ledger(const Plan& plan, std::size_t lane)
    : quick_size_{plan.size}, size_{plan.size}, lane_{lane}, verify_{plan.verify} {
  if (verify_ || !numbered()) quick_size_ = std::numeric_limits<std::size_t>::max();
  if (!numbered()) arrivals_by_label_.resize(size_ == 0 ? 1 : kByteValues);
}

void Ledger::record_slowly(Bytes piece, std::size_t size) {
  auto& [offset, label, intact] = arrival_;
  if (offset == 0) arrival_ = {.label = read_label(piece), .intact = size == size_};
  if (verify_ && intact) intact = Pattern{size, label, lane_}.matches(piece, offset);
  offset += piece.size();
  if (offset < size) return;

  offset = 0;
  if (!intact) {
    ++faults_.corrupt;
  } else if (numbered()) {
    record_numbered(label);
  } else {
    record_short(label);
  }
}

void Ledger::record_numbered(Label label) {
  const auto ahead = static_cast<std::int32_t>(label - static_cast<Label>(next_));
  const std::uint64_t number = next_ + static_cast<std::uint64_t>(ahead);
  if (ahead >= 0) {
    add_gap(next_, number);
    skipped_ += number - next_;
    next_ = number + 1;
  } else if (const auto gap = gap_around(number); gap != gaps_.end()) {
    const auto [end, first] = *gap;
    gaps_.erase(gap);
    add_gap(first, number);
    add_gap(number + 1, end);
    --skipped_;
    ++faults_.reordered;
  } else if (number >= first_) {
    ++faults_.duplicated;
  }
}

void Ledger::record_short(Label label) noexcept {
  ++next_;
  ++arrivals_by_label_[label];
  if (label != next_short_label_) ++faults_.reordered;
  next_short_label_ = (label + 1) & (arrivals_by_label_.size() - 1);
}

void Ledger::add_gap(std::uint64_t first, std::uint64_t end) {
  if (first == end) return;
  gaps_.emplace(end, first);
  if (gaps_.size() > kMaxGaps) gaps_.erase(gaps_.begin());
}

Ledger::Gaps::const_iterator Ledger::gap_around(std::uint64_t number) const noexcept {
  const auto gap = gaps_.upper_bound(number);
  return gap != gaps_.end() && gap->second <= number ? gap : gaps_.end();
}

Tally Ledger::tally(std::uint64_t sent) const noexcept {
  Tally tally = faults_;
  const auto compare = [&](std::uint64_t arrived, std::uint64_t expected, std::uint64_t& excess) {
    const std::uint64_t matched = std::min(arrived, expected);
    tally.delivered += matched;
    tally.lost += expected - matched;
    excess += arrived - matched;
  };
  if (numbered()) compare(distinct() - first_, sent - first_, tally.corrupt);

  const std::size_t labels = arrivals_by_label_.size();
  for (std::size_t label = 0; label < labels; ++label) {
    const auto among = [&](std::uint64_t count) { return (count + labels - 1 - label) / labels; };
    compare(arrivals_by_label_[label], among(sent) - among(first_), tally.duplicated);
  }
  return tally;
}

Tally Ledger::settle(std::uint64_t sent) noexcept {
  const Tally settled = tally(sent);
  first_ = next_ = sent;
  skipped_ = 0;
  gaps_.clear();
  faults_ = {};
  std::ranges::fill(arrivals_by_label_, 0);
  next_short_label_ = sent & (arrivals_by_label_.size() - 1);
  return settled;
}

}  // namespace pollux::perf
