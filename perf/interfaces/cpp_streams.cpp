#include <algorithm>
#include <span>

#include "streams.hpp"

namespace pollux::perf {
namespace {

using Messages = std::array<Message, kBatch>;

std::size_t send_each(Sender& sender, const Peer& peer, std::size_t count) {
  std::size_t sent = 0;
  while (sent < count && sender.try_send(peer, kPayload) == Status::ok) ++sent;
  return sent;
}

std::size_t receive_all(Endpoint& endpoint, Messages& messages) {
  std::size_t sum = 0;
  const std::size_t count = endpoint.receive_burst(messages);
  for (const Message& message : std::span{messages}.first(count)) sum += first_byte(message);
  return sum;
}

std::size_t batch_of(std::size_t left) { return std::min(left, kBatch); }

}  // namespace

std::size_t cpp_single(Endpoint& from, Endpoint& to, std::size_t count) {
  const Peer peer{to.address()};
  Messages messages;
  std::size_t sum = 0;
  for (std::size_t sent = 0; sum < count; sum += receive_all(to, messages)) {
    sent += send_each(from, peer, batch_of(count - sent));
    from.flush();
  }
  return sum;
}

std::size_t cpp_polled(Endpoint& from, Endpoint& to, std::size_t count) {
  const Peer peer{to.address()};
  std::size_t sum = 0;
  const auto add = [&](const Message& message) { sum += first_byte(message); };
  std::size_t sent = 0;
  while (sum < count) {
    sent += send_each(from, peer, batch_of(count - sent));
    from.flush();
    to.poll(add);
  }
  return sum;
}

std::size_t cpp_bursts(Endpoint& from, Endpoint& to, std::size_t count) {
  const Peer peer{to.address()};
  Messages messages;
  std::array<Bytes, kBatch> burst;
  burst.fill(kPayload);
  std::size_t sum = 0;
  for (std::size_t sent = 0; sum < count; sum += receive_all(to, messages)) {
    sent += from.send_burst(peer, std::span{burst}.first(batch_of(count - sent)));
    from.flush();
  }
  return sum;
}

}  // namespace pollux::perf
