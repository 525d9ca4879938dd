#include <algorithm>
#include <array>

#include <catch2/catch.hpp>

#include "stat/views.hpp"

namespace pollux::tool::views {
namespace {

using Catch::Contains;

std::array<Survey, 1> busy_engine() {
  Survey survey{.address = parse_ipv4("192.0.2.1"), .port = "net_memif0", .mbufs = 2048};
  survey.counters[Counter::frames_sent] = 700;
  survey.counters[Counter::drop_checksum] = 9;
  survey.endpoints = {{.port = 7000, .process = 41, .user = 1000, .messages_sent = 60}};
  survey.peers = {{.port = 7000,
                   .address = Address::parse("192.0.2.2:80"),
                   .round_trip = std::chrono::microseconds{125},
                   .window_frames = 32,
                   .frames_in_flight = 5,
                   .retransmits = 3}};
  return {survey};
}

std::string with_single_spaces(std::string text) {
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
             text.end());
  return text;
}

TEST_CASE("stat's table has rates since the survey before", "[stat]") {
  auto before = busy_engine();
  before[0].counters[Counter::frames_sent] = 100;
  before[0].counters[Counter::drop_checksum] = 5;
  // Another process had the port then.
  before[0].endpoints[0].process = 40;

  const std::string table =
      with_single_spaces(as_table(busy_engine(), before, std::chrono::seconds{2}));

  CHECK_THAT(table, Contains("\n192.0.2.1 net_memif0 300 0 0 0 0 0/2048\n"));
  CHECK_THAT(table, Contains("\n192.0.2.1 checksum 2 9\n") && !Contains("foreign"));
  CHECK_THAT(table, Contains("\n192.0.2.1:7000 ordered 41 1000 30 0 0\n"));
  CHECK_THAT(table, Catch::EndsWith("\n192.0.2.1:7000 192.0.2.2:80 125.0 32 5 3\n"));
}

TEST_CASE("stat's metrics have one type a name, and one sample a series", "[stat]") {
  std::array surveys{busy_engine()[0], busy_engine()[0]};
  surveys[0].peers.push_back(surveys[0].peers[0]);
  surveys[1] = {.address = parse_ipv4("192.0.2.3")};

  const std::string metrics = as_metrics(surveys);

  CHECK_THAT(metrics, Contains(R"(# TYPE pollux_frames_sent_total counter
pollux_frames_sent_total{engine="192.0.2.1",port="net_memif0"} 700
pollux_frames_sent_total{engine="192.0.2.3",port=""} 0
# HELP)"));
  CHECK_THAT(metrics, Contains(R"(# TYPE pollux_peer_round_trip_seconds gauge
pollux_peer_round_trip_seconds{engine="192.0.2.1",endpoint="7000",peer="192.0.2.2:80"} 0.000125
# HELP)"));
  CHECK_THAT(metrics, Contains(R"(port="net_memif0",cause="checksum"} 9)"));
}

TEST_CASE("stat numbers the engines of one address", "[stat]") {
  std::array surveys{Survey{.address = parse_ipv4("192.0.2.3")}, busy_engine()[0],
                     busy_engine()[0]};
  surveys[2].counters[Counter::frames_sent] = 5;

  CHECK_THAT(as_table(surveys, surveys, std::chrono::seconds{1}),
             Contains("\n192.0.2.3 ") && Contains("\n192.0.2.1#0 ") && Contains("\n192.0.2.1#1 "));
  CHECK_THAT(as_metrics(surveys),
             Contains(R"(sent_total{engine="192.0.2.1#0",port="net_memif0"} 700)") &&
                 Contains(R"(sent_total{engine="192.0.2.1#1",port="net_memif0"} 5)"));
}

TEST_CASE("a port's name stays text in stat's metrics and JSON", "[stat]") {
  auto surveys = busy_engine();
  surveys[0].port = "a\"b\\c\nd";

  CHECK_THAT(as_metrics(surveys), Contains(R"(port="a\"b\\c\nd"})"));
  CHECK_THAT(as_json(surveys), Contains(R"("port":"a\"b\\c\nd",)"));
}

}  // namespace
}  // namespace pollux::tool::views
