#include <pollux/endpoint.hpp>

#include <utility>

#include "client/endpoint_state.hpp"
#include "client/region_state.hpp"

namespace pollux {

Endpoint::Endpoint(std::unique_ptr<client::EndpointState> state)
    : Sender{state->own_submitter()},
      state_{std::move(state)},
      cursor_{&state_->reader().cursor()} {}

Endpoint::Endpoint(Endpoint&& other) noexcept = default;

Endpoint& Endpoint::operator=(Endpoint&& other) noexcept {
  if (this != &other) {
    static_cast<void>(close());
    state_ = std::move(other.state_);
    cursor_ = other.cursor_;
    submitter_ = std::move(other.submitter_);
  }
  return *this;
}

Endpoint::~Endpoint() { static_cast<void>(close()); }

Address Endpoint::address() const noexcept {
  return {state_->facts().options.address, state_->facts().options.port};
}

std::size_t Endpoint::frame_capacity() const noexcept {
  return state_->facts().frame_payload - sizeof(detail::PackedLength);
}

Peer Endpoint::peer(std::string_view address, std::uint16_t default_port) const {
  const Address parsed = Address::parse(address, default_port);
  state_->facts().subnet.check_reaches("peer", parsed.host);
  return Peer{parsed};
}

Sender Endpoint::sender() { return Sender{state_->spare_submitter()}; }

Region Endpoint::region(Buffer buffer, Rights rights) {
  return Region{
      std::make_unique<client::RegionState>(state_->attachment(), std::move(buffer), rights)};
}

Region Endpoint::region(std::span<std::byte> memory, Rights rights) {
  return Region{std::make_unique<client::RegionState>(state_->attachment(), memory, rights)};
}

Status Endpoint::post(Buffer&& buffer) noexcept { return submitter_->post(buffer); }

Status Endpoint::wait(Duration timeout) noexcept { return state_->wait(timeout); }

int Endpoint::fd() { return state_->fd(); }

bool Endpoint::arm() { return state_->arm(); }

Status Endpoint::watch(const Peer& peer) noexcept {
  return submitter_->request(channel::Request::watch, peer);
}

Status Endpoint::unwatch(const Peer& peer) noexcept {
  return submitter_->request(channel::Request::unwatch, peer);
}

Status Endpoint::close(Duration timeout) noexcept {
  return state_ ? state_->close(timeout) : Status::ok;
}

detail::Cursor::Holds Endpoint::first(bool handles_events) noexcept {
  return state_->reader().first(handles_events);
}

detail::Cursor::Holds Endpoint::next() noexcept { return state_->reader().next(); }

bool Endpoint::fill(std::span<Message> messages, bool handles_events, std::size_t& count) noexcept {
  return state_->reader().fill(messages, handles_events, count);
}

void Endpoint::begin_close(Duration timeout) noexcept { state_->begin_close(timeout); }

bool Endpoint::advance_close() noexcept { return state_->advance_close(); }

}  // namespace pollux
