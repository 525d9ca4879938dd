#include "tests/sim/random/history.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"
#include "tests/sim/model/random.hpp"
#include "tests/sim/random/operations.hpp"

namespace pollux::sim::randomized {
namespace {

/// Each message is a window on one stretch of noise, so making one costs nothing.
constexpr std::size_t kWindows = std::size_t{1} << 16U;

std::vector<std::byte> make_noise() {
  Random random{Seed{1}};
  std::vector<std::byte> noise(kLargestMessage + kWindows);
  for (std::byte& byte : noise) byte = static_cast<std::byte>(random.next());
  return noise;
}

std::uint32_t first_bytes(Bytes bytes) {
  std::uint32_t first = 0;
  copy_bytes(reinterpret_cast<std::byte*>(&first),
             bytes.first(std::min(bytes.size(), sizeof first)));
  return first;
}

bool same(Bytes left, Bytes right) { return as_text(left) == as_text(right); }

}  // namespace

Bytes bytes_of(const Send& send) {
  static const std::vector<std::byte> noise = make_noise();
  return Bytes{noise}.subspan(send.id % kWindows, send.size);
}

Send History::draft(const Life& from, const Peer& to, std::size_t size) {
  Send send{.id = ++drafts_, .from = &from, .to = to, .size = size, .at = now()};
  while (!ids_.try_emplace({from.address, to.address(), send.size, first_bytes(bytes_of(send))},
                           send.id)
              .second) {
    ++send.size;
  }
  return send;
}

void History::add(Send send) {
  send.tick = ++tick_;
  trace("sent ", send);
  sends.emplace(send.id, std::move(send));
}

const Send* History::add(Life& reader, const Message& message, Instant after) {
  const Peer peer = message.peer();
  const auto id =
      ids_.find({peer.address(), reader.address, message.size(), first_bytes(message.bytes())});
  const auto found = id == ids_.end() ? sends.end() : sends.find(id->second);
  if (found == sends.end() || !same(message.bytes(), bytes_of(found->second))) {
    fault("whole and unaltered: ", reader, " got ", message.size(), " bytes that ",
          to_string(peer.address()), " never sent");
    return nullptr;
  }
  Send& send = found->second;
  trace(reader, " got ", send);
  Life& sender = *std::ranges::find(lives, send.from, [](const Life& life) { return &life; });
  if (sender.incarnation == Incarnation::any) sender.incarnation = peer.incarnation();
  if (life_of(peer) != &sender) fault("one incarnation for each endpoint: ", send);
  send.receipts.push_back({&reader, ++tick_});
  reader.sightings.push_back({.message = &send, .tick = tick_, .after = after, .at = now()});
  return &send;
}

void History::add(Life& reader, const Event& event, Instant after) {
  if (traces_) {
    trace(reader, " saw: ", to_string(event), ", tag ", event.tag, ", incarnation ",
          static_cast<std::uint32_t>(event.peer.incarnation()));
  }
  reader.sightings.push_back({.event = event, .tick = ++tick_, .after = after, .at = now()});
  if (event.tag >= kFirstOperation) return follow_operation(*this, reader, event);
  if (event.kind != Event::Kind::completed && event.tag == 0) return;

  const auto found = sends.find(static_cast<std::uint32_t>(event.tag));
  if (found == sends.end() || found->second.from != &reader || found->second.to != event.peer) {
    fault("ends once: ", reader, " was told of a send that it never made, tag ", event.tag);
  } else if (Send& send = found->second; send.ending) {
    fault("ends once: a second ending for ", send);
  } else {
    send.ending = event;
    send.ended = tick_;
  }
}

const Life* History::life_of(const Peer& peer) const {
  if (peer.incarnation() == Incarnation::any) return nullptr;
  const auto found = std::ranges::find_if(
      lives, [&](const Life& life) { return Peer{life.address, life.incarnation} == peer; });
  return found == lives.end() ? nullptr : &*found;
}

std::ostream& operator<<(std::ostream& out, const Life& life) {
  return out << to_string(life.address) << " (" << to_string(life.options.mode) << ")";
}

std::ostream& operator<<(std::ostream& out, const Send& send) {
  out << "#" << send.id << " [" << send.size << " B from " << *send.from << " lane " << send.lane
      << " to " << to_string(send.to.address());
  if (send.to.incarnation() != Incarnation::any) {
    out << " incarnation " << static_cast<std::uint32_t>(send.to.incarnation());
  }
  return out << (send.options.tag != 0 ? ", tag" : "") << (send.options.notify ? ", notify" : "")
             << (send.options.confirm ? ", confirm" : "") << "]";
}

}  // namespace pollux::sim::randomized
