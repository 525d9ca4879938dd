#pragma once

#include <cstdint>

#include "base/mapping.hpp"

namespace pollux {

/// Finds objects that live elsewhere by their `key`, chained through their `next_in_bucket`. Unlike
/// a library's table it never rehashes and touches only the buckets in use.
template <class T>
class HashIndex {
 public:
  /// A secret `seed` keeps others from choosing keys that collide.
  explicit HashIndex(unsigned bucket_bits, std::uint64_t seed = 0x9e3779b97f4a7c15)
      : buckets_{sizeof(T*) << bucket_bits}, multiplier_{seed | 1U}, shift_{64 - bucket_bits} {}

  [[nodiscard]] T* find(std::uint64_t key) const noexcept {
    T* item = bucket(key);
    while (item != nullptr && item->key != key) item = item->next_in_bucket;
    return item;
  }

  void insert(T& item) noexcept {
    item.next_in_bucket = bucket(item.key);
    bucket(item.key) = &item;
  }

  void erase(T& item) noexcept {
    T** link = &bucket(item.key);
    while (*link != &item) link = &(*link)->next_in_bucket;
    *link = item.next_in_bucket;
  }

 private:
  [[nodiscard]] T*& bucket(std::uint64_t key) const noexcept {
    return buckets_.as<T*>()[key * multiplier_ >> shift_];
  }

  Mapping buckets_;
  std::uint64_t multiplier_;
  unsigned shift_;
};

}  // namespace pollux
