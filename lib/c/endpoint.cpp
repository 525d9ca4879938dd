// Nodes, endpoints and what they receive.
#include <utility>

#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
extern "C" {

pollux_node* pollux_node_attach(const char* socket) {
  return new_handle([&] { return Node::attach(text_of(socket)); });
}

void pollux_node_free(pollux_node* node) { delete twin(node); }

const char* pollux_node_argument(const pollux_node* node, size_t index) {
  const auto& arguments = twin(node)->arguments();
  return index < arguments.size() ? arguments[index].c_str() : nullptr;
}

size_t pollux_node_addresses(const pollux_node* node, uint32_t* hosts, size_t capacity) {
  const auto number = [](Ipv4 host) { return std::to_underlying(host); };
  return guarded([&] { return copy_out(twin(node)->addresses(), hosts, capacity, number); });
}

size_t pollux_node_counters(const pollux_node* node, uint64_t* values, size_t capacity) {
  return guarded([&] {
    const Counters counters = twin(node)->counters();
    return copy_out(counter_labels(), values, capacity,
                    [&](const CounterLabel& label) { return counters[label.counter]; });
  });
}

pollux_endpoint* pollux_open(pollux_node* node, const pollux_endpoint_options* options) {
  return new_handle([&] {
    const EndpointOptions chosen = or_defaults(options);
    check_choice("mode", chosen.mode, Mode::unreliable);
    check_choice("receive", chosen.receive, Receive::scattered);
    return twin(node)->open(chosen);
  });
}

pollux_status pollux_close(pollux_endpoint* endpoint, pollux_duration timeout) {
  return code(twin(endpoint)->close(Duration{timeout}));
}

pollux_status pollux_close_receiving(pollux_endpoint* endpoint, pollux_on_message* on_message,
                                     pollux_on_event* on_event, void* context,
                                     pollux_duration timeout) {
  return code(twin(endpoint)->close(
      [=](const Message& message) { on_message(context, twin(&message)); },
      [=](const Event& event) { on_event(context, twin(&event)); }, Duration{timeout}));
}

void pollux_endpoint_free(pollux_endpoint* endpoint) { delete twin(endpoint); }

pollux_address pollux_endpoint_address(const pollux_endpoint* endpoint) {
  return twin_copy(twin(endpoint)->address());
}

size_t pollux_frame_capacity(const pollux_endpoint* endpoint) {
  return twin(endpoint)->frame_capacity();
}

bool pollux_endpoint_peer(const pollux_endpoint* endpoint, const char* address,
                          uint16_t default_port, pollux_peer* peer) {
  return guarded([&] {
    *twin(peer) = twin(endpoint)->peer(text_of(address), default_port);
    return true;
  });
}

pollux_status pollux_watch(pollux_endpoint* endpoint, const pollux_peer* peer) {
  return code(twin(endpoint)->watch(*twin(peer)));
}

pollux_status pollux_unwatch(pollux_endpoint* endpoint, const pollux_peer* peer) {
  return code(twin(endpoint)->unwatch(*twin(peer)));
}

size_t pollux_poll(pollux_endpoint* endpoint, pollux_on_message* on_message,
                   pollux_on_event* on_event, void* context) {
  const auto hand_over = [=](const Message& message) { on_message(context, twin(&message)); };
  return with_events(on_event, context,
                     [&](auto handler) { return twin(endpoint)->poll(hand_over, handler); });
}

size_t pollux_receive_burst(pollux_endpoint* endpoint, pollux_message* messages, size_t capacity,
                            pollux_on_event* on_event, void* context) {
  return with_events(on_event, context, [&](auto handler) {
    return twin(endpoint)->receive_burst({twin(messages), capacity}, handler);
  });
}

pollux_status pollux_post(pollux_endpoint* endpoint, pollux_buffer* buffer) {
  return code(twin(endpoint)->post(std::move(*twin(buffer))));
}

pollux_status pollux_wait(pollux_endpoint* endpoint, pollux_duration timeout) {
  return code(twin(endpoint)->wait(Duration{timeout}));
}

int pollux_fd(pollux_endpoint* endpoint) {
  return guarded([&] { return twin(endpoint)->fd(); }, -1);
}

int pollux_arm(pollux_endpoint* endpoint) {
  return guarded([&] { return twin(endpoint)->arm() ? 1 : 0; }, -1);
}

pollux_bytes pollux_message_bytes(const pollux_message* message) {
  return twin_copy(twin(message)->bytes());
}

void pollux_message_for_each_piece(const pollux_message* message, pollux_on_piece* visit,
                                   void* context) {
  twin(message)->for_each_piece([=](Bytes piece) { visit(context, twin_copy(piece)); });
}

bool pollux_message_keep(const pollux_message* message, pollux_buffer* buffer) {
  return make_buffer(buffer, [&] { return twin(message)->keep(); });
}

}  // extern "C"
}  // namespace pollux::c
