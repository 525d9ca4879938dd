#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "stat/views.hpp"

namespace pollux::tool::views {
namespace {

/// Columns as wide as their widest cell: names to the left, then figures to the right.
class Table {
 public:
  Table(std::size_t name_columns, std::initializer_list<std::string> headings)
      : name_columns_{name_columns}, rows_{headings} {}

  template <class... Cells>
  void add(const Cells&... cells) {
    rows_.push_back({fmt::to_string(cells)...});
  }

  /// With an empty line below, or nothing if it has no rows.
  [[nodiscard]] std::string text() const {
    if (rows_.size() == 1) return {};
    std::vector<std::size_t> widths(rows_.front().size());
    for (const auto& row : rows_) {
      for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const auto& row : rows_) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        text += i < name_columns_ ? fmt::format("{:<{}}", row[i], widths[i])
                                  : fmt::format("{:>{}}", row[i], widths[i]);
        text += i + 1 < row.size() ? "  " : "\n";
      }
    }
    return text + '\n';
  }

 private:
  std::size_t name_columns_;
  std::vector<std::vector<std::string>> rows_;
};

class Report {
 public:
  explicit Report(std::chrono::duration<double> elapsed) : seconds_{elapsed.count()} {}

  void add(const std::string& name, const Survey& survey, const Survey& before) {
    add_engine(name, survey, before);
    for (const Survey::Endpoint& endpoint : survey.endpoints) add_client(survey, endpoint, before);
    for (const Survey::Peer& peer : survey.peers) {
      const std::chrono::duration<double, std::micro> round_trip = peer.round_trip;
      peers_.add(to_string(Address{survey.address, peer.port}), to_string(peer.address),
                 fmt::format("{:.1f}", round_trip.count()),
                 fmt::format("{:.0f}", peer.window_frames), peer.frames_in_flight,
                 peer.retransmits);
    }
    if (survey.partial) notes_ += name + " may have more peers than these\n";
  }

  [[nodiscard]] std::string text() const {
    std::string text = engines_.text() + drops_.text() + clients_.text() + peers_.text();
    if (notes_.empty() && !text.empty()) text.pop_back();
    return text + notes_;
  }

 private:
  /// A count that has fallen belongs to a new endpoint on the same port.
  [[nodiscard]] std::string rate(std::uint64_t count, std::uint64_t earlier) const {
    const std::uint64_t growth = count >= earlier ? count - earlier : count;
    return fmt::format("{:.0f}", static_cast<double>(growth) / seconds_);
  }

  void add_engine(const std::string& name, const Survey& survey, const Survey& before) {
    const auto rate_of = [&](Counter counter) {
      return rate(survey.counters[counter], before.counters[counter]);
    };
    engines_.add(name, survey.port.empty() ? "none" : survey.port, rate_of(Counter::frames_sent),
                 rate_of(Counter::frames_received), rate_of(Counter::messages_sent),
                 rate_of(Counter::messages_received), rate_of(Counter::retransmits),
                 fmt::format("{}/{}", survey.mbufs_in_use, survey.mbufs));
    for (const CounterLabel& label : counter_labels()) {
      if (!label.name.starts_with(kDropPrefix) || survey.counters[label.counter] == 0) continue;
      drops_.add(name, label.name.substr(kDropPrefix.size()), rate_of(label.counter),
                 survey.counters[label.counter]);
    }
  }

  void add_client(const Survey& survey, const Survey::Endpoint& endpoint, const Survey& before) {
    const auto found = std::ranges::find_if(before.endpoints, [&](const Survey::Endpoint& old) {
      return old.port == endpoint.port && old.process == endpoint.process;
    });
    const Survey::Endpoint earlier = found != before.endpoints.end() ? *found : Survey::Endpoint{};
    clients_.add(to_string(Address{survey.address, endpoint.port}),
                 endpoint.in_group ? "group" : to_string(endpoint.mode), endpoint.process,
                 endpoint.user, rate(endpoint.messages_sent, earlier.messages_sent),
                 rate(endpoint.messages_received, earlier.messages_received),
                 endpoint.unread_bytes);
  }

  double seconds_;
  Table engines_{2,
                 {"ENGINE", "PORT", "FRAMES OUT/S", "FRAMES IN/S", "MSGS OUT/S", "MSGS IN/S",
                  "RETRANSMITS/S", "MBUFS"}};
  Table drops_{2, {"ENGINE", "CAUSE", "DROPS/S", "DROPS"}};
  Table clients_{
      2, {"ENDPOINT", "MODE", "PROCESS", "USER", "MSGS OUT/S", "MSGS IN/S", "UNREAD BYTES"}};
  Table peers_{2, {"ENDPOINT", "PEER", "ROUND TRIP US", "WINDOW", "IN FLIGHT", "RETRANSMITS"}};
  std::string notes_;
};

}  // namespace

std::string as_table(Surveys surveys, Surveys before, std::chrono::duration<double> elapsed) {
  Report report{elapsed};
  for (std::size_t i = 0; i < surveys.size(); ++i)
    report.add(engine_name(surveys, i), surveys[i], before[i]);
  return report.text();
}

}  // namespace pollux::tool::views
