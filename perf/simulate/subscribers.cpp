#include "perf/simulate/subscribers.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "base/bytes.hpp"

namespace pollux::simulate {
namespace {

using namespace std::chrono_literals;

constexpr auto kName = "news";
/// Long enough for every acknowledgement to come back.
constexpr Duration kRest = 5ms;

sim::WorldOptions roomy(const Setup& setup) {
  sim::WorldOptions options = setup.world_options();
  // The hosts share one pool, and each relay may hold a window of frames.
  options.mbufs = std::clamp<std::size_t>(1024 * setup.receivers, options.mbufs, 65536);
  return options;
}

/// A few hosts start at a time, or ARP's broadcasts would overflow every queue.
void stagger(sim::World& world) {
  if (world.hosts().size() % 16 == 0) world.run_for(5us);
}

/// Runs until `is_done` has held for each. It looks at each only until then, which keeps the cost
/// of an event apart from their number.
template <class Programs, class IsDone>
void run_until_each(sim::World& world, const Programs& programs, const std::string& goal,
                    IsDone is_done) {
  auto next = programs.begin();
  if (!world.run_until([&] {
        return (next = std::find_if_not(next, programs.end(), is_done)) == programs.end();
      })) {
    throw Error{"host " + to_string(next->host().address()) + " never " + goal};
  }
}

}  // namespace

Member::Member(sim::Host& host, Group group) : host_{host}, group_{std::move(group)} {
  application_.emplace(host, [this] { step(); });
}

Member::~Member() {
  application_.reset();
  static_cast<void>(group_.leave(Duration{}));
}

void Member::publish(std::uint64_t messages, std::size_t size) {
  published_ += messages;
  size_ = size;
  host_.wake();
}

void Member::step() {
  group_.poll(
      [this](const GroupMessage& message) {
        const auto label = load<std::uint64_t>(message.bytes().data());
        if (label != messages_ || message.number() != messages_) ++faults_;
        ++messages_;
      },
      [this](const Event& event) {
        if (event.kind == Event::Kind::joined) ++joins_;
        if (event.kind == Event::Kind::failed) ++faults_;
      });
  while (sent_ < published_ && send_next() == Status::ok) ++sent_;
}

Status Member::send_next() {
  Buffer buffer = group_.allocate(size_);
  store(buffer.data(), sent_);
  // A buffer travels as a large message, which every receiver places.
  return size_ > group_.frame_capacity() ? group_.try_send(std::move(buffer))
                                         : group_.try_send(buffer.bytes());
}

Audience::Audience(const Setup& setup, std::size_t fanout) : world_{roomy(setup)} {
  sim::Host& owner = world_.add_host(setup.host_options());
  members_.emplace_back(
      owner, owner.node().create_group(kName, {.fanout = fanout}, {.own_messages = false}));
  while (members_.size() <= setup.receivers) {
    sim::Host& host = world_.add_host(setup.host_options());
    members_.emplace_back(host, host.node().start_join(kName, to_string(owner.address())));
    stagger(world_);
  }
  run_until_each(world_, members_, "heard of every member",
                 [this](const Member& member) { return member.joins() == members_.size(); });
  deliver(kSmallBytes);
  world_.run_for(kRest);
}

Duration Audience::deliver(std::size_t size) {
  const Instant began = world_.now();
  publisher().publish(1, size);
  catch_up();
  return world_.now() - began;
}

void Audience::catch_up(const std::function<void()>& after_event) {
  run_until_each(world_, members_, "got every message", [&](const Member& member) {
    after_event();
    return &member == &publisher() || !member.host().alive() ||
           member.messages() >= publisher().published();
  });
}

Member& Audience::at(std::size_t place) {
  return *std::ranges::find(members_, publisher().group().members().at(place),
                            [](const Member& member) { return member.group().self(); });
}

std::uint64_t Audience::faults() const noexcept {
  const Member& source = members_.front();
  std::uint64_t faults = source.faults();
  for (const Member& member : members_) {
    if (&member == &source || !member.host().alive()) continue;
    faults += member.faults() + std::max(member.messages(), source.published()) -
              std::min(member.messages(), source.published());
  }
  return faults;
}

Duration deliver_in_turn(const Setup& setup, std::size_t size) {
  sim::World world{roomy(setup)};
  Endpoint source = world.add_host(setup.host_options()).open();
  std::deque<Sink> sinks;
  while (sinks.size() < setup.receivers) sinks.emplace_back(world.add_host(setup.host_options()));

  const auto deliver = [&](std::size_t bytes) {
    const Instant began = world.now();
    const std::uint64_t before = sinks.front().messages();
    for (const Sink& sink : sinks) {
      if (source.send(sink.peer(), source.allocate(bytes)) != Status::ok) {
        throw Error{"a send was refused"};
      }
    }
    run_until_each(world, sinks, "got its message",
                   [before](const Sink& sink) { return sink.messages() > before; });
    return world.now() - began;
  };
  deliver(kSmallBytes);
  world.run_for(kRest);
  return deliver(size);
}

}  // namespace pollux::simulate
