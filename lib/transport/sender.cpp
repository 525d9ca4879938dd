#include "transport/sender.hpp"

namespace pollux::transport {

bool Sender::look_up() noexcept {
  if (const auto mac = context_.interface.find(peer_.route.host)) {
    peer_.route.mac = *mac;
    peer_.resolved = true;
  } else if (!waiting.is_linked()) {
    context_.interface.ask_for(peer_.route.host, context_.now());
    context_.unresolved.push_back(*this);
  }
  return peer_.resolved;
}

void Sender::resolve_again() noexcept {
  static_cast<void>(look_up());
  context_.interface.ask_for(peer_.route.host, context_.now());
}

bool Sender::fail_all(Cause cause, Incarnation incarnation) noexcept {
  if (queue_.empty()) return false;
  const Failure failure{peer_.mailbox.next_failure(), incarnation};
  const bool any_cut = !queue_.cut().empty();
  while (!queue_.cut().empty()) fail(take_front(queue_.cut()), cause, failure);
  return fail_waiting(cause, failure,
                      [&](const Parcel& parcel) {
                        return parcel.sealed || failure.concerns(parcel.peer.incarnation());
                      }) ||
         any_cut;
}

void Sender::fail(Parcel& parcel, Cause cause, const Failure& failure) noexcept {
  parcel.cause = cause;
  parcel.failure = failure;
  if (failure.id != FailureId::none) peer_.failure = failure;
  peer_.mailbox.end(parcel, 0);
}

}  // namespace pollux::transport
