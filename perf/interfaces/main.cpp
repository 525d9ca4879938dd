// Sets the message rates of the C API and of Asio beside the C++ API's:
// interfaces [EAL-ARGUMENTS -- OPTIONS]. The stream goes from the node's first address to its last.
#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "streams.hpp"

namespace pollux::perf {
namespace {

constexpr int kRounds = 41;

struct Row {
  std::string_view name;
  double (*rate)(Endpoint from, Endpoint to);
  /// The row of the C++ API that makes the same calls.
  std::size_t baseline;
  std::vector<double> rates{};
};

/// A C handle is the address of its C++ object, which lets both languages use one node.
template <auto Stream>
double in_c(Endpoint from, Endpoint to) {
  return rate_of([&] {
    return Stream(reinterpret_cast<pollux_endpoint*>(&from),
                  reinterpret_cast<pollux_endpoint*>(&to), kMessages);
  });
}

template <auto Stream>
double in_cpp(Endpoint from, Endpoint to) {
  return rate_of([&] { return Stream(from, to, kMessages); });
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void compare(Node& node) {
  std::vector<Row> rows{
      {"C++   try_send, receive_burst", in_cpp<cpp_single>, 0},
      {"C     try_send, receive_burst", in_c<c_single>, 0},
      {"Asio  callbacks", asio_callbacks, 0},
      {"Asio  coroutines", asio_coroutines, 0},
      {"Asio  awaitables, no adapter", asio_ready_awaitables, 0},
      {"C++   try_send, poll", in_cpp<cpp_polled>, 5},
      {"C     try_send, poll", in_c<c_polled>, 5},
      {"C++   send_burst, receive_burst", in_cpp<cpp_bursts>, 7},
      {"C     send_burst, receive_burst", in_c<c_bursts>, 7},
      {"Asio  coroutines, bursts", asio_coroutine_bursts, 7},
  };
  for (int round = 0; round < kRounds; ++round) {
    for (Row& row : rows) {
      row.rates.push_back(row.rate(node.open({.address = node.addresses().front()}),
                                   node.open({.address = node.addresses().back()})));
    }
  }
  for (const Row& row : rows) {
    // Round by round, since a machine's speed drifts.
    std::vector<double> ratios(row.rates.size());
    std::ranges::transform(row.rates, rows[row.baseline].rates, ratios.begin(), std::divides{});
    fmt::print("{:32} {:6.1f} M msgs/s  {:.2f}\n", row.name, median(row.rates) / 1e6,
               median(ratios));
  }
}

}  // namespace
}  // namespace pollux::perf

int main(int argc, char** argv) try {
  pollux::Node node = pollux::Node::start(argc, argv);
  const auto& arguments = node.arguments();
  if (!arguments.empty()) throw pollux::UsageError{"drop the unknown argument " + arguments[0]};
  pollux::perf::compare(node);
} catch (const std::exception& error) {
  fmt::print(stderr, "interfaces: {}\n", error.what());
  return dynamic_cast<const pollux::UsageError*>(&error) != nullptr ? 2 : 1;
}
