#pragma once

#include <string>
#include <type_traits>

#include <boost/system/error_code.hpp>

#include <pollux/status.hpp>

template <>
struct boost::system::is_error_code_enum<pollux::Status> : std::true_type {};

namespace pollux {
namespace detail {

// The base's destructor is protected, but g++ warns because the base has friends.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-virtual-dtor"
class StatusCategory final : public boost::system::error_category {
 public:
  /// The number makes copies in different libraries equal.
  constexpr StatusCategory() noexcept : error_category{0x706f6c6c75782e31} {}

  [[nodiscard]] const char* name() const noexcept override { return "pollux"; }
  [[nodiscard]] std::string message(int value) const override {
    return std::string{to_string(static_cast<Status>(value))};
  }
};
#pragma GCC diagnostic pop

inline const StatusCategory kStatusCategory;

}  // namespace detail

/// Lets a `Status` be compared with an `error_code`, and converted to one.
[[nodiscard]] inline boost::system::error_code make_error_code(Status status) noexcept {
  if (status == Status::ok) return {};
  return {static_cast<int>(status), detail::kStatusCategory};
}

}  // namespace pollux
