#include "streams.h"

static const unsigned char payload[kMessageSize] = {1};

static size_t first_byte(const pollux_message* message) {
  return *(const unsigned char*)message->data;
}

static size_t send_each(pollux_sender* sender, const pollux_peer* peer, size_t count) {
  size_t sent = 0;
  while (sent < count &&
         pollux_try_send(sender, peer, payload, sizeof payload, nullptr) == POLLUX_OK)
    ++sent;
  return sent;
}

static size_t receive_all(pollux_endpoint* endpoint, pollux_message* messages) {
  size_t sum = 0;
  const size_t count = pollux_receive_burst(endpoint, messages, kBatch, nullptr, nullptr);
  for (size_t i = 0; i < count; ++i) sum += first_byte(&messages[i]);
  return sum;
}

static void add(void* sum, const pollux_message* message) { *(size_t*)sum += first_byte(message); }

static size_t batch_of(size_t left) { return left < kBatch ? left : kBatch; }

size_t c_single(pollux_endpoint* from, pollux_endpoint* to, size_t count) {
  const pollux_peer peer = {pollux_endpoint_address(to), 0};
  pollux_sender* sender = pollux_endpoint_sender(from);
  pollux_message messages[kBatch];
  size_t sum = 0;
  for (size_t sent = 0; sum < count; sum += receive_all(to, messages)) {
    sent += send_each(sender, &peer, batch_of(count - sent));
    pollux_flush(sender);
  }
  return sum;
}

size_t c_polled(pollux_endpoint* from, pollux_endpoint* to, size_t count) {
  const pollux_peer peer = {pollux_endpoint_address(to), 0};
  pollux_sender* sender = pollux_endpoint_sender(from);
  size_t sum = 0;
  for (size_t sent = 0; sum < count; pollux_poll(to, add, nullptr, &sum)) {
    sent += send_each(sender, &peer, batch_of(count - sent));
    pollux_flush(sender);
  }
  return sum;
}

size_t c_bursts(pollux_endpoint* from, pollux_endpoint* to, size_t count) {
  const pollux_peer peer = {pollux_endpoint_address(to), 0};
  pollux_sender* sender = pollux_endpoint_sender(from);
  pollux_message messages[kBatch];
  pollux_bytes burst[kBatch];
  for (size_t i = 0; i < kBatch; ++i) burst[i] = (pollux_bytes){payload, sizeof payload};
  size_t sum = 0;
  for (size_t sent = 0; sum < count; sum += receive_all(to, messages)) {
    sent += pollux_send_burst(sender, &peer, burst, batch_of(count - sent));
    pollux_flush(sender);
  }
  return sum;
}
