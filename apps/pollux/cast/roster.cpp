#include "cast/roster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <pollux/error.hpp>

#include "console.hpp"

namespace pollux::cast {

void Roster::add(const Peer& member) {
  const auto predecessor = std::ranges::find_if(receivers_, [&](const auto& entry) {
    return entry.first.address().host == member.address().host &&
           entry.second.state == Report::State::failed;
  });
  if (predecessor != receivers_.end()) receivers_.erase(predecessor);
  if (is_full()) return;
  receivers_.try_emplace(member);
  tool::say(
      fmt::format("{} joined ({} of {})", to_string(member.address().host), size(), expected_));
}

Roster::Receiver* Roster::find_working(const Peer& member) {
  const auto entry = receivers_.find(member);
  const bool works = entry != receivers_.end() && entry->second.state == Report::State::working;
  return works ? &entry->second : nullptr;
}

void Roster::note(const Report& report) {
  if (report.state == Report::State::failed) return fail(report.member, report.reason);
  Receiver* const receiver = find_working(report.member);
  if (receiver == nullptr) return;
  if (report.blocks > receiver->position.blocks) receiver->owing_since.reset();
  receiver->state = report.state;
  receiver->position = {report.blocks, report.bytes};
}

void Roster::fail(const Peer& member, const std::string& reason) {
  Receiver* const receiver = find_working(member);
  if (receiver == nullptr) return;
  receiver->state = Report::State::failed;
  tool::say(to_string(member.address().host) + " failed: " + reason);
}

void Roster::fail_stalled(std::uint64_t delivered, Clock::time_point now) {
  for (auto& [member, receiver] : receivers_) {
    if (receiver.state != Report::State::working || receiver.position.blocks >= delivered) continue;
    if (!receiver.owing_since) receiver.owing_since = now;
    if (now - *receiver.owing_since > timeout_) fail(member, "it wrote nothing within --timeout");
  }
}

std::vector<Peer> Roster::working() const {
  std::vector<Peer> members;
  for (const auto& [member, receiver] : receivers_) {
    if (receiver.state == Report::State::working) members.push_back(member);
  }
  return members;
}

std::optional<Roster::Position> Roster::slowest() const {
  std::optional<Position> least;
  for (const auto& [member, receiver] : receivers_) {
    if (receiver.state != Report::State::working) continue;
    if (!least || receiver.position.blocks < least->blocks) least = receiver.position;
  }
  return least;
}

std::vector<std::string> Roster::hosts_that_are(Report::State state) const {
  std::vector<std::string> hosts;
  for (const auto& [member, receiver] : receivers_) {
    if (receiver.state == state) hosts.push_back(to_string(member.address().host));
  }
  return hosts;
}

void Roster::require_all_done() const {
  if (done() == expected_) return;
  std::string verdict =
      fmt::format("{} of {} got a copy", done(), tool::count_of(expected_, "receiver"));
  std::string_view separator = "; these did not: ";
  for (const std::string& host : hosts_that_are(Report::State::failed)) {
    verdict.append(std::exchange(separator, ", ")).append(host);
  }
  if (!is_full()) {
    verdict += fmt::format("; {} did not join within --timeout: check their --group and --owner",
                           expected_ - size());
  }
  throw Error{verdict};
}

}  // namespace pollux::cast
