#include <pollux/node.hpp>

#include <algorithm>
#include <utility>

#include <pollux/error.hpp>

#include "base/steering.hpp"
#include "channel/host.hpp"
#include "client/endpoint_state.hpp"

namespace pollux {

Node::Node(std::shared_ptr<channel::Host> host, std::vector<std::string> arguments)
    : host_{std::move(host)}, arguments_{std::move(arguments)} {}

Endpoint Node::open(const EndpointOptions& options) {
  const auto open_on = [&](channel::Driver& driver) {
    return Endpoint{std::make_unique<client::EndpointState>(
        host_, driver, [&](channel::Control& engine) { return engine.open(options); })};
  };
  if (options.port != 0) return open_on(driver_at(options.address, options.port));
  const std::span drivers = drivers_at(options.address);
  const std::size_t first = drivers.front()->rotation()++;
  for (std::size_t tried = 0;; ++tried) {
    try {
      return open_on(*drivers[(first + tried) % drivers.size()]);
    } catch (const Error&) {
      // One engine may have no free port, as in a narrow range, while another has.
      if (tried + 1 == drivers.size()) throw;
    }
  }
}

std::span<channel::Driver* const> Node::drivers_at(Ipv4 address) const {
  const std::span all = host_->drivers();
  if (address == Ipv4::any) address = all.front()->address();
  const auto has_it = [&](const channel::Driver* driver) { return driver->address() == address; };
  const auto first = std::ranges::find_if(all, has_it);
  if (first != all.end()) return {first, std::find_if_not(first, all.end(), has_it)};
  throw UsageError{"this node has no address " + to_string(address) +
                   ": use one that it was launched with"};
}

channel::Driver& Node::driver_at(Ipv4 address, std::uint16_t port) const {
  const std::span drivers = drivers_at(address);
  return *drivers[engine_for(port, drivers.size())];
}

std::vector<Ipv4> Node::addresses() const {
  std::vector<Ipv4> addresses;
  for (const channel::Driver* const driver : host_->drivers()) {
    if (addresses.empty() || addresses.back() != driver->address())
      addresses.push_back(driver->address());
  }
  return addresses;
}

std::vector<Survey> Node::survey() const {
  std::vector<Survey> surveys;
  for (channel::Driver* const driver : host_->drivers()) surveys.push_back(driver->survey());
  return surveys;
}

Counters Node::counters() const {
  Counters sum;
  for (const channel::Driver* const driver : host_->drivers()) sum += driver->counters();
  return sum;
}

}  // namespace pollux
