#include "transport/duplicate_filter.hpp"

#include <algorithm>
#include <utility>

namespace pollux::transport {

void DuplicateFilter::add_near_hole(Seq seq) noexcept {
  if (bitmap_ == nullptr) bitmap_ = store_.create();
  byte_of(seq) |= bit_of(seq);
  end_ = std::max(end_, seq + 1);
  for (; (byte_of(missing_) & bit_of(missing_)) != 0; ++missing_) {
    byte_of(missing_) ^= bit_of(missing_);
  }
  if (missing_ == end_) store_.destroy(std::exchange(bitmap_, nullptr));
}

void DuplicateFilter::report(Seq base, std::span<std::byte> bitmap) const noexcept {
  for (std::byte& eight : bitmap) {
    const std::uint32_t before_hole = base < missing_ ? std::min(missing_ - base, 8U) : 0;
    eight = static_cast<std::byte>(((1U << before_hole) - 1) |
                                   (bitmap_ != nullptr ? byte_of(base) : 0U));
    base = base + 8;
  }
}

}  // namespace pollux::transport
