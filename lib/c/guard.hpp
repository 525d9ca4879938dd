#pragma once

#include <algorithm>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>

#include "c/twins.hpp"

namespace pollux::c {

/// Keeps the exception that is being handled for `pollux_error`.
void note_exception() noexcept;

/// Runs a call that may throw, and returns `failure` if it does.
template <class Call, class Result = std::invoke_result_t<Call>>
Result guarded(Call call, Result failure = {}) noexcept {
  try {
    return call();
  } catch (...) {
    note_exception();
    return failure;
  }
}

/// A handle for what `make` returns, or null.
template <class Make>
auto* new_handle(Make make) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` handles it.
  return guarded([&] { return twin(new auto(make())); });
}

template <class Make>
bool make_buffer(pollux_buffer* storage, Make make) noexcept {
  auto* const buffer = new (storage) Buffer;
  return guarded([&] {
    *buffer = make();
    return true;
  });
}

/// A null string is an empty one, which each call refuses in its own words or takes as its default.
[[nodiscard]] inline std::string_view text_of(const char* text) noexcept {
  return text != nullptr ? text : "";
}

/// C lets an enumeration's field hold any number.
template <class Enum>
void check_choice(const char* field, Enum value, Enum last) {
  if (value <= last) return;
  throw UsageError{std::string{field} + " is " + std::to_string(static_cast<int>(value)) +
                   ": use one of its POLLUX_ constants"};
}

/// Copies what fits, and returns how many there are.
template <class List, class To, class Convert>
std::size_t copy_out(const List& list, To* to, std::size_t capacity, Convert convert) {
  const auto fitting = std::span{list}.first(std::min(list.size(), capacity));
  std::ranges::transform(fitting, to, convert);
  return list.size();
}

}  // namespace pollux::c
