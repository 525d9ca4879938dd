#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "channel/tenant.hpp"
#include "service/policy.hpp"

namespace pollux::service {

/// What is left of one of a user's quotas. Copies share it, for engines take from it too, and may
/// give back after the server has gone.
class Allowance {
 public:
  /// Gives its amount back when the last copy goes.
  using Lease = std::shared_ptr<void>;

  Allowance(uid_t user, std::string name, std::size_t limit)
      : user_{user},
        name_{std::move(name)},
        limit_{limit},
        left_{std::make_shared<std::atomic<std::size_t>>(limit)} {}

  /// Throws an `Error` that names the quota.
  [[nodiscard]] Lease lease(std::size_t amount);
  [[nodiscard]] bool try_take(std::size_t amount) noexcept;
  void give_back(std::size_t amount) noexcept { *left_ += amount; }

 private:
  uid_t user_;
  std::string name_;
  std::size_t limit_;
  std::shared_ptr<std::atomic<std::size_t>> left_;
};

/// Spaces out one user's calls, most of which take a turn from an engine.
class Ration {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::microseconds kSpacing{50};
  /// This many may come at once after a pause.
  static constexpr int kBurst = 200;

  /// When a call that has come `now` may be taken. Calls keep their order.
  [[nodiscard]] Time book(Time now) noexcept {
    return last_ = std::max(last_, now - kBurst * kSpacing) + kSpacing;
  }

 private:
  Time last_ = Time::min();
};

/// All that one user's clients have. It must outlive them.
struct User : Pinned {
  User(uid_t number, const Quota& given, std::size_t engines);

  uid_t id;
  Quota quota;
  Allowance clients;
  Allowance endpoints;
  Allowance memory;
  Allowance regions;
  Ration calls;
  /// One for each engine.
  std::vector<std::shared_ptr<channel::Share>> shares;
};

}  // namespace pollux::service
