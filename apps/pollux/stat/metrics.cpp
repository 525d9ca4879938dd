#include <fmt/format.h>

#include <map>
#include <string_view>

#include "stat/views.hpp"

namespace pollux::tool::views {
namespace {

std::string metric_label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

/// The format wants all samples of a name together, and no two with the same labels.
class Metrics {
 public:
  /// A name that ends in `_total` is a counter's.
  template <class Number>
  void add(std::string_view name, std::string_view help, const std::string& labels, Number value) {
    Family& family = families_[fmt::format("pollux_{}", name)];
    family.help = help;
    family.samples[labels] = fmt::to_string(value);
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [name, family] : families_) {
      text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help,
                          name.ends_with("_total") ? "counter" : "gauge");
      for (const auto& [labels, value] : family.samples) {
        text += fmt::format("{}{{{}}} {}\n", name, labels, value);
      }
    }
    return text;
  }

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, std::string> samples;
  };
  std::map<std::string, Family> families_;
};

void add_engine(Metrics& metrics, const Survey& survey, const std::string& engine) {
  const std::string labels = engine + ',' + metric_label("port", survey.port);
  for (const auto& [counter, name, meaning] : counter_labels()) {
    if (name.starts_with(kDropPrefix)) {
      metrics.add("drops_total", "frames dropped, by cause",
                  labels + ',' + metric_label("cause", name.substr(kDropPrefix.size())),
                  survey.counters[counter]);
    } else {
      metrics.add(fmt::format("{}_total", name), meaning, labels, survey.counters[counter]);
    }
  }
  metrics.add("mbufs", "the size of the port's pool", labels, survey.mbufs);
  metrics.add("mbufs_in_use", "mbufs taken from the port's pool", labels, survey.mbufs_in_use);
}

void add_endpoint(Metrics& metrics, const Survey::Endpoint& endpoint, const std::string& engine) {
  const std::string labels = fmt::format(R"({},endpoint="{}",process="{}",user="{}")", engine,
                                         endpoint.port, endpoint.process, endpoint.user);
  metrics.add("endpoint_messages_sent_total", "messages taken from an endpoint", labels,
              endpoint.messages_sent);
  metrics.add("endpoint_messages_received_total", "messages queued for an endpoint", labels,
              endpoint.messages_received);
  metrics.add("endpoint_unread_bytes", "bytes that wait for an endpoint's application", labels,
              endpoint.unread_bytes);
}

void add_peer(Metrics& metrics, const Survey::Peer& peer, const std::string& engine) {
  const std::string labels =
      fmt::format(R"({},endpoint="{}",peer="{}")", engine, peer.port, to_string(peer.address));
  metrics.add("peer_round_trip_seconds", "a flow's smoothed round trip", labels,
              std::chrono::duration<double>{peer.round_trip}.count());
  metrics.add("peer_window_frames", "a flow's congestion window", labels, peer.window_frames);
  metrics.add("peer_frames_in_flight", "frames sent and not yet acknowledged", labels,
              peer.frames_in_flight);
  metrics.add("peer_retransmits", "frames sent again since the flow was last idle", labels,
              peer.retransmits);
}

}  // namespace

std::string as_metrics(Surveys surveys) {
  Metrics metrics;
  for (std::size_t i = 0; i < surveys.size(); ++i) {
    const Survey& survey = surveys[i];
    const std::string engine = metric_label("engine", engine_name(surveys, i));
    add_engine(metrics, survey, engine);
    for (const auto& endpoint : survey.endpoints) add_endpoint(metrics, endpoint, engine);
    for (const auto& peer : survey.peers) add_peer(metrics, peer, engine);
  }
  return metrics.text();
}

}  // namespace pollux::tool::views
