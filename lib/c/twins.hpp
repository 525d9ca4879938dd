#pragma once

#include <pollux/pollux.h>

#include <bit>
#include <cstddef>
#include <span>
#include <type_traits>

#include <pollux/pollux.hpp>

/// Each C type has a C++ twin. A handle is its twin's address, and a struct has its twin's layout,
/// so nothing is converted on the data path.
namespace pollux::c {

template <class>
struct Twin;

#define POLLUX_TWINS(C, Cpp) \
  template <>                \
  struct Twin<C> {           \
    using Type = Cpp;        \
  };                         \
  template <>                \
  struct Twin<Cpp> {         \
    using Type = C;          \
  }
#define POLLUX_SAME_LAYOUT(C, Cpp)                                       \
  static_assert(sizeof(C) == sizeof(Cpp) && alignof(C) == alignof(Cpp)); \
  POLLUX_TWINS(C, Cpp)

POLLUX_TWINS(pollux_node, Node);
POLLUX_TWINS(pollux_endpoint, Endpoint);
POLLUX_TWINS(pollux_sender, Sender);
POLLUX_TWINS(pollux_region, Region);
POLLUX_TWINS(pollux_group, Group);
POLLUX_SAME_LAYOUT(pollux_address, Address);
POLLUX_SAME_LAYOUT(pollux_peer, Peer);
POLLUX_SAME_LAYOUT(pollux_bytes, Bytes);
POLLUX_SAME_LAYOUT(pollux_message, Message);
POLLUX_SAME_LAYOUT(pollux_event, Event);
POLLUX_SAME_LAYOUT(pollux_buffer, Buffer);
POLLUX_SAME_LAYOUT(pollux_slice, Slice);
POLLUX_SAME_LAYOUT(pollux_remote, Remote);
POLLUX_SAME_LAYOUT(pollux_endpoint_options, EndpointOptions);
POLLUX_SAME_LAYOUT(pollux_send_options, SendOptions);
POLLUX_SAME_LAYOUT(pollux_group_settings, GroupSettings);
POLLUX_SAME_LAYOUT(pollux_member_options, MemberOptions);

#undef POLLUX_SAME_LAYOUT
#undef POLLUX_TWINS

/// Works both ways. The C++ side reaches an object only as its C++ type, or by copying its bytes.
template <class T>
[[nodiscard]] auto* twin(T* object) noexcept {
  using Other = Twin<std::remove_const_t<T>>::Type;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Other, Other>*>(object);
}

template <class T>
[[nodiscard]] auto twin_copy(const T& value) noexcept {
  return std::bit_cast<typename Twin<T>::Type>(value);
}

template <class Options>
[[nodiscard]] auto or_defaults(const Options* options) noexcept {
  return options != nullptr ? *twin(options) : typename Twin<Options>::Type{};
}

[[nodiscard]] inline Bytes bytes_at(const void* data, std::size_t size) noexcept {
  return {static_cast<const std::byte*>(data), size};
}

[[nodiscard]] constexpr pollux_status code(Status status) noexcept {
  return static_cast<pollux_status>(status);
}

/// Calls `receive` with a handler for `on_event`, or with none: failures are then reported
/// differently.
template <class Receive>
std::size_t with_events(pollux_on_event* on_event, void* context, Receive receive) {
  if (on_event == nullptr) return receive(detail::NoEventHandler{});
  return receive([=](const Event& event) { on_event(context, twin(&event)); });
}

}  // namespace pollux::c
