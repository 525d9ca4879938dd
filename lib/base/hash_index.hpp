#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/mapping.hpp"

namespace pollux {

/// Finds objects that live elsewhere by their `key`, chained through their `next_in_bucket`. Unlike
/// a library's table it never stops to rehash: it grows by splitting a bucket at a time, so few
/// objects take few pages.
template <class T>
class HashIndex {
 public:
  /// It grows to 2^`bucket_bits`. A secret `seed` keeps others from choosing keys that collide.
  explicit HashIndex(unsigned bucket_bits, std::uint64_t seed = 0x9e3779b97f4a7c15)
      : buckets_{sizeof(T*) << bucket_bits}, multiplier_{seed | 1U} {}

  [[nodiscard]] T* find(std::uint64_t key) const noexcept {
    T* item = bucket(key);
    while (item != nullptr && item->key != key) item = item->next_in_bucket;
    return item;
  }

  /// What `find` most likely returns, without a look at it.
  [[nodiscard]] const T* guess(std::uint64_t key) const noexcept { return bucket(key); }

  void insert(T& item) noexcept {
    link(item);
    for (++items_; items_ * kBucketsPerItem > used_ && used_ * sizeof(T*) < buckets_.size();)
      split();
  }

  void erase(T& item) noexcept {
    T** link = &bucket(item.key);
    while (*link != &item) link = &(*link)->next_in_bucket;
    *link = item.next_in_bucket;
    --items_;
  }

 private:
  static constexpr std::size_t kFirstBuckets = 256;
  static constexpr std::size_t kBucketsPerItem = 4;

  [[nodiscard]] T*& bucket(std::uint64_t key) const noexcept {
    // The top of the product depends on all of the key.
    const std::size_t index = std::byteswap(key * multiplier_) & mask_;
    return buckets_.as<T*>()[index < used_ ? index : index & mask_ / 2];
  }

  void link(T& item) noexcept { item.next_in_bucket = std::exchange(bucket(item.key), &item); }

  void split() noexcept {
    if (used_ > mask_) mask_ = 2 * mask_ + 1;
    T* item = std::exchange(buckets_.as<T*>()[used_++ & mask_ / 2], nullptr);
    while (item != nullptr) link(*std::exchange(item, item->next_in_bucket));
  }

  Mapping buckets_;
  std::uint64_t multiplier_;
  std::size_t mask_ = kFirstBuckets - 1;
  std::size_t used_ = kFirstBuckets;
  std::size_t items_ = 0;
};

}  // namespace pollux
