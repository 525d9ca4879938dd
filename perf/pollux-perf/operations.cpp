#include "operations.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "pattern.hpp"

namespace pollux::perf {
namespace {

std::size_t count_tickets(const Plan& plan) noexcept {
  return (window_of(plan) + plan.endpoints - 1) / plan.endpoints;
}

/// Operations in flight may share a place, unless their bytes are to be checked.
std::size_t count_places(const Plan& plan) noexcept {
  if (plan.test == Test::fetch_add) return 1;
  return plan.verify ? count_tickets(plan)
                     : std::clamp<std::size_t>(messages_in_span(plan), 1, count_tickets(plan));
}

/// Written, since memory that never was is all one page, and always in cache.
Region zeroed_region(Endpoint& endpoint, const Plan& plan, Rights rights) {
  Buffer buffer = endpoint.allocate(count_places(plan) * plan.size);
  std::ranges::fill(buffer.bytes(), std::byte{0});
  return endpoint.region(std::move(buffer), rights);
}

void write_message(std::span<std::byte> place, std::uint64_t number, std::size_t lane) noexcept {
  write_label(place, number);
  write_pattern(place, lane);
}

}  // namespace

Region open_target(Endpoint& endpoint, const Plan& plan, std::size_t lane) {
  Region region = zeroed_region(endpoint, plan, Rights::read | Rights::write | Rights::atomic);
  if (plan.test == Test::get && plan.verify) {
    for (std::size_t place = 0; place < count_places(plan); ++place) {
      write_message(region.slice(place * plan.size, plan.size).bytes(), place, lane);
    }
  }
  return region;
}

Operations::Operations(Endpoint& endpoint, const Plan& plan, std::size_t lane)
    : plan_{plan},
      lane_{lane},
      places_{count_places(plan)},
      memory_{zeroed_region(endpoint, plan, Rights::none)},
      free_tickets_(count_tickets(plan)),
      start_by_ticket_(free_tickets_.size()),
      values_{{.size = kCounterSize}, lane} {
  std::ranges::iota(free_tickets_, 0);
}

Status Operations::start(Endpoint& endpoint, std::uint64_t number) {
  const std::size_t ticket = free_tickets_.back();
  const Ticks now = read_ticks();
  const Status status = plan_.test == Test::fetch_add
                            ? endpoint.try_fetch_add(target_, 1, {.tag = ticket})
                            : start_transfer(endpoint, number, ticket);
  if (status != Status::ok) return status;
  start_by_ticket_[ticket] = now;
  free_tickets_.pop_back();
  return status;
}

Status Operations::start_transfer(Endpoint& endpoint, std::uint64_t number, std::size_t ticket) {
  const Slice place = place_of(ticket);
  const Remote remote{target_.peer, target_.key, place.offset()};
  if (plan_.test == Test::get) {
    if (plan_.verify) std::ranges::fill(place.bytes(), std::byte{0});
    return endpoint.try_get(remote, place, {.tag = ticket});
  }
  if (plan_.verify) write_message(place.bytes(), number, lane_);
  // The server checks each on its notice, and only then is the place free for the next.
  return endpoint.try_put(
      remote, place,
      {.tag = ticket, .notify = true, .confirm = plan_.verify, .notice = plan_.verify});
}

std::optional<Ticks> Operations::complete(const Event& event) {
  if (event.tag >= start_by_ticket_.size() || !start_by_ticket_[event.tag]) {
    ++tally_.duplicated;
    return std::nullopt;
  }
  free_tickets_.push_back(event.tag);
  if (plan_.test == Test::fetch_add) {
    values_.record(std::as_bytes(std::span{&event.value, 1}));
  } else if (plan_.test == Test::get && plan_.verify &&
             !is_message(place_of(event.tag).bytes(), event.tag, lane_)) {
    ++tally_.corrupt;
  } else {
    ++tally_.delivered;
  }
  return std::exchange(start_by_ticket_[event.tag], std::nullopt);
}

Tally Operations::settle(std::uint64_t started) noexcept {
  Tally tally = std::exchange(tally_, {});
  if (plan_.test == Test::fetch_add) return tally += values_.settle(started);
  tally.lost = started - std::exchange(settled_, started) - tally.delivered;
  return tally;
}

Slice Operations::place_of(std::size_t ticket) const {
  return memory_.slice(ticket % places_ * plan_.size, plan_.size);
}

}  // namespace pollux::perf
