#include "tests/sim/random/actor.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"
#include "transport/wire.hpp"

namespace pollux::sim::randomized {

Actor::Actor(Host& host, const EndpointOptions& options, History& history, Dice& dice)
    : host_{host},
      history_{history},
      dice_{dice},
      endpoint_{host.open(options)},
      life_{history.lives.emplace_back(Life{.address = endpoint_.address(),
                                            .options = options,
                                            .handles_events = dice.chance(0.85),
                                            .opened_at = history.now()})},
      application_{std::in_place, host, [this] { read(); }},
      caught_up_at_{history.now()} {
  history.trace(life_, " opens, with a receive budget of ", options.receive_budget);
}

std::size_t Actor::draw_size(std::size_t most) {
  if (!dice_.chance(0.2)) return dice_.up_to(most);
  // About where one frame ends, or a few, of ours or of the smallest.
  const std::size_t frame = dice_.one_of({endpoint_.frame_capacity(), transport::kMinFramePayload});
  const auto frames = dice_.one_of<std::size_t>({1, 1, 2, 3});
  return std::min(most, frames * frame - 14 + dice_.below(20));
}

SendOptions Actor::draw_options() {
  if (dice_.chance(0.3)) return {};
  const bool notify = dice_.chance(0.5);
  return {.tag = 1, .notify = notify, .confirm = dice_.chance(0.2)};
}

Send Actor::draft(const Peer& to, std::size_t size, SendOptions options) {
  Send send = history_.draft(life_, to, size);
  if (options.tag != 0) options.tag = send.id;
  send.options = options;
  send.lane = dice_.chance(0.15) ? 1 : 0;
  return send;
}

Sender& Actor::sender_of(const Send& send) { return send.lane == 0 ? endpoint_ : second_lane_; }

const Send* Actor::record(Send send, Status status) {
  host_.wake();
  if (status == Status::ok) {
    const std::uint32_t id = send.id;
    history_.add(std::move(send));
    return &history_.sends.at(id);
  }
  history_.trace(to_string(status), " for ", send);
  if (status == Status::peer_failed) life_.refusals.emplace(send.to.address(), history_.tick());
  // The endpoint's `poll` speaks only for its own ring.
  if (status == Status::would_block && send.lane == 0) blocked_.insert(send.to.address());
  const bool too_large =
      life_.options.mode == Mode::unreliable && send.size > endpoint_.frame_capacity();
  const bool passing = status == Status::would_block || status == Status::peer_failed ||
                       status == Status::must_poll || status == Status::timed_out;
  if (too_large ? status != Status::too_large : !passing) {
    history_.fault("a send is refused for a reason: ", to_string(status), " for ", send);
  }
  return nullptr;
}

const Send* Actor::try_send(const Peer& to, std::size_t size) {
  return try_send(to, size, draw_options());
}

const Send* Actor::try_send(const Peer& to, std::size_t size, SendOptions options) {
  const Send send = draft(to, size, options);
  const Bytes bytes = bytes_of(send);
  Sender& sender = sender_of(send);
  switch (dice_.below(5)) {
    case 0: {
      const std::size_t cut = dice_.below(bytes.size() + 1);
      const std::array pieces{bytes.first(cut), Bytes{}, bytes.subspan(cut)};
      return record(send, sender.try_send(to, pieces, send.options));
    }
    case 1: {
      Buffer buffer = sender.allocate(bytes.size());
      copy_bytes(buffer.data(), bytes);
      return record(send, sender.try_send(to, std::move(buffer), send.options));
    }
    case 2: return record(send, try_send_slices(send));
    default:
      return record(send, send.options.tag == 0 ? sender.try_send(to, bytes)
                                                : sender.try_send(to, bytes, send.options));
  }
}

Status Actor::try_send_slices(const Send& send) {
  const Bytes header = bytes_of(send).first(dice_.up_to(send.size));
  const Region& region = add_area(bytes_of(send), Rights::none).region();
  std::vector<Slice> slices;
  std::size_t at = header.size();
  for (std::size_t more = dice_.up_to(kMaxSlices - 1); more > 0; --more) {
    at += slices.emplace_back(region.slice(at, dice_.up_to(send.size - at))).size();
  }
  slices.push_back(region.slice(at, send.size - at));
  return sender_of(send).try_send(send.to, header, slices, send.options);
}

void Actor::post(std::size_t size) {
  history_.trace(life_, " posts ", size, " B");
  if (endpoint_.post(endpoint_.allocate(size)) != Status::ok)
    history_.fault("post was refused: ", life_);
  host_.wake();
}

const Area& Actor::add_area(Bytes content, Rights rights) {
  return *areas_.emplace_back(
      &history_.areas.emplace_back(endpoint_, content, rights, dice_.chance(0.5)));
}

void Actor::close_area() {
  if (areas_.empty()) return;
  const auto chosen =
      areas_.end() - 1 - static_cast<std::ptrdiff_t>(dice_.up_to(areas_.size() - 1));
  Area& area = **chosen;
  areas_.erase(chosen);
  history_.trace(life_, " closes a region of ", area.content().size(), " B");
  area.close();
}

void Actor::send_and_wait(const Peer& to, std::size_t size, Duration timeout) {
  Send send = draft(to, size, draw_options());
  send.options.timeout = timeout;
  record(send, sender_of(send).send(to, bytes_of(send), send.options));
}

void Actor::send_burst(const Peer& to, std::size_t count, std::size_t largest) {
  std::vector<Send> sends;
  std::vector<Bytes> messages;
  while (sends.size() < count) {
    sends.push_back(history_.draft(life_, to, draw_size(largest)));
    messages.push_back(bytes_of(sends.back()));
  }
  const std::size_t taken = endpoint_.send_burst(to, messages);
  for (std::size_t index = 0; index < taken; ++index) record(sends[index], Status::ok);
  if (taken < count) record(sends[taken], endpoint_.try_send(to, messages[taken]));
}

void Actor::watch(const Peer& peer) {
  history_.trace(life_, " watches ", to_string(peer.address()), " incarnation ",
                 static_cast<std::uint32_t>(peer.incarnation()));
  if (endpoint_.watch(peer) != Status::ok) history_.fault("watch was refused: ", life_);
  watched_[peer.address()] = peer;
  host_.wake();
}

void Actor::unwatch(const Peer& peer) {
  history_.trace(life_, " stops watching ", to_string(peer.address()));
  if (endpoint_.unwatch(peer) != Status::ok) history_.fault("unwatch was refused: ", life_);
  watched_.erase(peer.address());
  host_.wake();
}

void Actor::pace_reading(Instant from, Duration interval) {
  history_.trace(life_, " rests for ", (from - history_.now()).count(), " ns, then reads every ",
                 interval.count(), " ns");
  reads_from_ = from;
  read_interval_ = interval;
  application_->wake_at(from);
}

void Actor::calm_down() {
  answers_left_ = 0;
  pace_reading(history_.now(), {});
}

void Actor::read() {
  // Inline, a ring of its own is its thread's to flush.
  second_lane_.flush();
  if (history_.now() < reads_from_) return;
  const auto take_message = [this](const Message& message) { on_message(message); };
  const auto take_event = [this](const Event& event) { on_event(event); };
  if (!life_.handles_events) {
    while (endpoint_.poll(take_message) != 0) second_lane_.flush();
  } else if (read_interval_ == Duration{}) {
    while (endpoint_.poll(take_message, take_event) != 0) second_lane_.flush();
  } else {
    std::array<Message, 8> room;
    const std::span messages = std::span{room}.first(1 + dice_.below(room.size()));
    const std::size_t count = endpoint_.receive_burst(messages, take_event);
    std::ranges::for_each(messages.first(count), take_message);
    if (count != 0) return pace_reading(history_.now() + read_interval_, read_interval_);
    second_lane_.flush();
  }
  caught_up_at_ = history_.now();
}

void Actor::on_message(const Message& message) {
  const Send* const send = history_.add(life_, message, caught_up_at_);
  if (send == nullptr) return;
  if (!std::ranges::contains(acquaintances_, message.peer())) {
    acquaintances_.push_back(message.peer());
  }
  if (dice_.chance(0.05)) kept_.emplace_back(send, message.keep());
  if (answers_left_ > 0 && dice_.chance(0.2)) {
    --answers_left_;
    try_send(message.peer(), draw_size(4096));
  }
}

void Actor::on_event(const Event& event) {
  history_.add(life_, event, caught_up_at_);
  if (event.kind == Event::Kind::writable) blocked_.erase(event.peer.address());
  if (event.kind == Event::Kind::peer_dead) watched_.erase(event.peer.address());
}

void Actor::check_settled() {
  if (!life_.handles_events) {
    blocked_.clear();
    watched_.clear();
  }
  for (const Address address : blocked_) {
    history_.fault("writable follows would_block: ", life_, " waits for ", to_string(address));
  }
  for (const auto& [address, peer] : std::exchange(watched_, {})) {
    const auto is_watched = [&, &peer = peer](const Life& life) {
      return life.end == Life::End::none && life.address == peer.address() &&
             (peer.incarnation() == Incarnation::any || peer.incarnation() == life.incarnation);
    };
    if (std::ranges::none_of(history_.lives, is_watched)) {
      history_.fault("a watched peer's death is reported: ", life_, " missed ", to_string(address));
    }
  }
  // A `peer_dead` about one incarnation need not have ended the watch on another.
  for (const Life& life : history_.lives) unwatch(Peer{life.address});
}

void Actor::end(Life::End how, Duration timeout) {
  history_.trace(life_, how == Life::End::killed ? " is killed" : " closes");
  application_.reset();
  second_lane_.flush();
  answers_left_ = 0;
  life_.ending_from = history_.now();
  life_.untold = how != Life::End::drained
                     ? endpoint_.close(timeout)
                     : endpoint_.close([this](const Message& message) { on_message(message); },
                                       [this](const Event& event) { on_event(event); }, timeout);
  life_.end = how;
  life_.ended_at = history_.now();
  history_.trace(life_, " has ended: ", to_string(life_.untold));
  if (how == Life::End::drained && life_.handles_events && life_.untold != Status::ok) {
    history_.fault("close hands over every event: ", life_);
  }
  for (Area* area : areas_) area->close();
  for (const auto& [send, buffer] : kept_) {
    if (as_text(buffer.bytes()) != as_text(bytes_of(*send))) {
      history_.fault("what is kept stays unaltered: ", *send);
    }
  }
}

}  // namespace pollux::sim::randomized
