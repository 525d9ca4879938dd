#include <nlohmann/json.hpp>

#include "stat/views.hpp"

namespace pollux::tool::views {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Survey::Endpoint& endpoint) {
  return {{"port", endpoint.port},
          {"mode", to_string(endpoint.mode)},
          {"in_group", endpoint.in_group},
          {"process", endpoint.process},
          {"user", endpoint.user},
          {"messages_sent", endpoint.messages_sent},
          {"messages_received", endpoint.messages_received},
          {"unread_bytes", endpoint.unread_bytes}};
}

Json json_of(const Survey::Peer& peer) {
  return {{"port", peer.port},
          {"address", to_string(peer.address)},
          {"round_trip_us", std::chrono::duration<double, std::micro>{peer.round_trip}.count()},
          {"window_frames", peer.window_frames},
          {"frames_in_flight", peer.frames_in_flight},
          {"retransmits", peer.retransmits}};
}

Json json_of(const Survey& survey) {
  Json engine{{"address", to_string(survey.address)},
              {"port", survey.port.empty() ? Json{} : Json(survey.port)},
              {"mbufs", survey.mbufs},
              {"mbufs_in_use", survey.mbufs_in_use},
              {"counters", Json::object()},
              {"endpoints", Json::array()},
              {"peers", Json::array()},
              {"partial", survey.partial}};
  for (const CounterLabel& label : counter_labels()) {
    engine["counters"][std::string{label.name}] = survey.counters[label.counter];
  }
  for (const auto& endpoint : survey.endpoints) engine["endpoints"].push_back(json_of(endpoint));
  for (const auto& peer : survey.peers) engine["peers"].push_back(json_of(peer));
  return engine;
}

}  // namespace

std::string as_json(Surveys surveys) {
  Json all{{"engines", Json::array()}};
  for (const Survey& survey : surveys) all["engines"].push_back(json_of(survey));
  return all.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace pollux::tool::views
