#include "service/user.hpp"

#include <pollux/error.hpp>

namespace pollux::service {
namespace {

/// A sixteenth of what an engine can have.
constexpr std::size_t kRegionsOfUser = std::size_t{1} << 16U;

}  // namespace

Allowance::Lease Allowance::lease(std::size_t amount) {
  if (!try_take(amount)) {
    throw Error{"user " + std::to_string(user_) + " has reached its quota of " + name_ + " (" +
                std::to_string(limit_ - *left_) + " in use of " + std::to_string(limit_) +
                ", and " + std::to_string(amount) +
                " more wanted): use less, or raise it in polluxd's configuration"};
  }
  return {nullptr, [left = left_, amount](void* /*nothing*/) { *left += amount; }};
}

bool Allowance::try_take(std::size_t amount) noexcept {
  std::size_t left = *left_;
  while (left >= amount && !left_->compare_exchange_weak(left, left - amount)) {
  }
  return left >= amount;
}

User::User(uid_t number, const Quota& given, std::size_t engines)
    : id{number},
      quota{given},
      clients{number, "clients", given.clients},
      endpoints{number, "endpoints", given.endpoints},
      memory{number, "memory", given.memory},
      regions{number, "regions", kRegionsOfUser} {
  while (shares.size() < engines) shares.push_back(std::make_shared<channel::Share>());
}

}  // namespace pollux::service
