#include "report.hpp"

#include <spdlog/fmt/fmt.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

namespace pollux::perf {
namespace {

double per_second(std::uint64_t count, Seconds elapsed) noexcept {
  return count == 0 ? 0 : static_cast<double>(count) / elapsed.count();
}

double gbps(std::uint64_t bytes, Seconds elapsed) noexcept {
  return per_second(bytes, elapsed) * 8e-9;
}

double message_rate(const Result& result) noexcept {
  return per_second(result.tally.delivered, result.elapsed);
}

double goodput(const Result& result) noexcept {
  return gbps(result.tally.delivered * result.plan.size, result.elapsed);
}

std::string rates(Volume volume, Seconds elapsed) {
  return fmt::format("{:.0f} msgs/s, {:.3f} Gb/s", per_second(volume.messages, elapsed),
                     gbps(volume.bytes, elapsed));
}

}  // namespace

std::string describe(const Plan& plan) {
  std::string text = fmt::format("{}, {}", to_string(plan.test), to_string(plan.mode));
  if (plan.test == Test::multicast) {
    text = fmt::format("multicast, fan-out {}, {} order", plan.fanout, to_string(plan.order));
    if (plan.own_messages) text += ", own messages";
  }
  if (plan.test == Test::rpc || is_remote(plan))
    text += fmt::format(", window {}", window_of(plan));
  if (is_one_way(plan) && plan.window != 0 && plan.mode != Mode::unreliable) {
    text += fmt::format(", window {}", plan.window);
  }
  if (plan.endpoints > 1) text += fmt::format(", {} endpoints", plan.endpoints);
  if (plan.receive == Receive::scattered) text += ", scattered";
  if (plan.copy) text += ", copied";
  return plan.verify ? text + ", verified" : text;
}

void print_line(const std::string& line) { std::cout << line << '\n' << std::flush; }

void print_json(const Result& result) {
  const auto percentile = [&](double Percentiles::* which) {
    return result.round_trip ? nlohmann::ordered_json((*result.round_trip).*which) : nullptr;
  };
  const nlohmann::ordered_json object{
      {"test", to_string(result.plan.test)},
      {"mode", to_string(result.plan.mode)},
      {"size", result.plan.size},
      {"servers", result.servers},
      {"seconds", result.elapsed.count()},
      {"rtt_p50_us", percentile(&Percentiles::p50)},
      {"rtt_p99_us", percentile(&Percentiles::p99)},
      {"rtt_p999_us", percentile(&Percentiles::p999)},
      {"msgs_per_s", message_rate(result)},
      {"goodput_gbps", goodput(result)},
      {"sent", result.sent},
      {"delivered", result.tally.delivered},
      {"lost", result.tally.lost},
      {"duplicated", result.tally.duplicated},
      {"reordered", result.tally.reordered},
      {"corrupt", result.tally.corrupt},
      {"retransmits", result.cost.retransmits},
      {"frames_sent", result.cost.frames_sent},
      {"bytes_copied", result.cost.bytes_copied},
      {"client_peak_bytes", result.client_peak_memory},
      {"server_peak_bytes", result.server_peak_memory},
  };
  print_line(object.dump());
}

void print_table_heading(const Plan& plan) {
  print_line(describe(plan));
  std::string line = fmt::format("{:>9}", "bytes");
  if (plan.test != Test::stream) {
    line += fmt::format(" {:>9} {:>9} {:>9}", "p50 us", "p99 us", "p99.9 us");
  }
  print_line(line + fmt::format(" {:>11} {:>8} {:>11} {:>8} {:>8}", "msgs/s", "Gb/s", "delivered",
                                "lost", "resent"));
}

void print_table_row(const Result& result) {
  std::string line = fmt::format("{:>9}", result.plan.size);
  if (const auto& rtt = result.round_trip) {
    line += fmt::format(" {:>9.2f} {:>9.2f} {:>9.2f}", rtt->p50, rtt->p99, rtt->p999);
  } else if (result.plan.test != Test::stream) {
    line += fmt::format(" {0:>9} {0:>9} {0:>9}", "-");
  }
  const Tally& tally = result.tally;
  line += fmt::format(" {:>11.0f} {:>8.3f} {:>11} {:>8} {:>8}", message_rate(result),
                      goodput(result), tally.delivered, tally.lost, result.cost.retransmits);
  if (tally.duplicated + tally.reordered + tally.corrupt != 0) {
    line += fmt::format("  ({} duplicated, {} reordered, {} corrupt)", tally.duplicated,
                        tally.reordered, tally.corrupt);
  }
  print_line(line);
}

void print_progress(Volume sent, Seconds elapsed, const std::optional<Percentiles>& round_trip) {
  print_line(fmt::format("sent {} messages in {:.2f} s: {}", sent.messages, elapsed.count(),
                         rates(sent, elapsed)));
  if (!round_trip) return;
  print_line(fmt::format("round trip: p50 {:.2f} us, p99 {:.2f} us, p99.9 {:.2f} us",
                         round_trip->p50, round_trip->p99, round_trip->p999));
}

void print_counters(const Counters& counters) {
  for (const CounterLabel& label : counter_labels()) {
    if (const std::uint64_t value = counters[label.counter]; value != 0) {
      print_line(fmt::format("  {:<20} {:>14}  {}", label.name, value, label.meaning));
    }
  }
}

LiveRates::LiveRates(const Node& node, std::optional<Seconds> period, std::string verb)
    : node_{&node}, period_{period}, verb_{std::move(verb)}, last_counters_{node.counters()} {}

void LiveRates::update(Volume volume) {
  const Seconds now = watch_.elapsed();
  const Seconds interval = now - last_time_;
  if (!period_ || interval < *period_) return;

  const Counters counters = node_->counters();
  const Cost cost = Cost::between(last_counters_, counters);
  const Volume fresh{volume.messages - last_volume_.messages, volume.bytes - last_volume_.bytes};
  print_line(fmt::format("[{:7.2f} s] {} {}; {:.0f} frames/s out, {} resent", now.count(), verb_,
                         rates(fresh, interval), per_second(cost.frames_sent, interval),
                         cost.retransmits));
  last_time_ = now;
  last_volume_ = volume;
  last_counters_ = counters;
}

}  // namespace pollux::perf
