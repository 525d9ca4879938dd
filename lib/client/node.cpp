#include <pollux/node.hpp>

#include <utility>

#include <pollux/error.hpp>

#include "channel/host.hpp"
#include "client/endpoint_state.hpp"

namespace pollux {

Node::Node(std::shared_ptr<channel::Host> host, std::vector<std::string> arguments)
    : host_{std::move(host)}, arguments_{std::move(arguments)} {}

Endpoint Node::open(const EndpointOptions& options) {
  return Endpoint{std::make_unique<client::EndpointState>(
      host_, driver_at(options.address),
      [&](channel::Control& engine) { return engine.open(options); })};
}

channel::Driver& Node::driver_at(Ipv4 address) const {
  for (channel::Driver* const driver : host_->drivers()) {
    if (address == Ipv4::any || address == driver->address()) return *driver;
  }
  throw UsageError{"this node has no address " + to_string(address) +
                   ": use one that it was launched with"};
}

std::vector<Ipv4> Node::addresses() const {
  std::vector<Ipv4> addresses;
  for (const channel::Driver* const driver : host_->drivers()) {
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
