#include "capture/feed.hpp"

#include <utility>

#include "base/bytes.hpp"
#include "channel/survey_file.hpp"

namespace pollux::capture {
namespace {

using channel::CapturedFrame;
using channel::Verb;
using client::Connection;

constexpr std::uint32_t kLoopbackInterface = 0;

Direction direction_of(CapturedFrame::Way way) noexcept {
  if (way == CapturedFrame::Way::loopback) return Direction::none;
  return way == CapturedFrame::Way::in ? Direction::in : Direction::out;
}

}  // namespace

Feed::Feed(const std::string& socket, std::size_t snap_length)
    : daemon_{socket},
      interfaces_{{"loopback", "between endpoints of this daemon"}},
      earlier_{read_clocks()},
      later_{earlier_},
      horizon_{earlier_.engine} {
  for (std::size_t engine = 0; engine < daemon_.addresses().size(); ++engine) {
    add_source(static_cast<std::uint8_t>(engine), snap_length);
  }
}

void Feed::add_source(std::uint8_t engine, std::size_t snap_length) {
  const Connection::Reply answer = daemon_.call({.verb = Verb::survey, .engine = engine});
  Connection::check_files(answer, 1);
  const Survey survey = channel::read_survey(answer.files[0], answer.value);
  std::uint32_t interface = kLoopbackInterface;
  if (!survey.port.empty()) {
    interface = static_cast<std::uint32_t>(interfaces_.size());
    interfaces_.push_back({survey.port, to_string(survey.address)});
  }
  channel::Call request{.verb = Verb::capture, .engine = engine};
  request.extent.size = snap_length;
  daemon_.call_for_memory(request, 1, [&](const Connection::Reply& reply) {
    sources_.emplace_back(reply.files[0], interface);
  });
}

channel::ClockPair Feed::read_clocks() {
  return load<channel::ClockPair>(daemon_.call({.verb = Verb::clocks}).tail.data());
}

void Feed::catch_up() {
  horizon_ = kNever;
  earlier_ = std::exchange(later_, read_clocks());
  horizon_ = later_.engine;
}

Duration Feed::since_epoch(Instant time) const noexcept {
  const std::chrono::duration<double> span = later_.engine - earlier_.engine;
  const double rate = span.count() > 0 ? (later_.since_epoch - earlier_.since_epoch) / span : 1;
  return later_.since_epoch + std::chrono::round<Duration>((time - later_.engine) * rate);
}

bool Feed::take(const std::function<void(const Frame&)>& use) {
  Source* source = nullptr;
  CapturedFrame first{.time = horizon_};
  for (Source& candidate : sources_) {
    if (const auto frame = candidate.ring.peek(); frame && frame->time < first.time) {
      source = &candidate;
      first = *frame;
    }
  }
  if (source == nullptr) return false;
  use({.interface =
           first.way == CapturedFrame::Way::loopback ? kLoopbackInterface : source->interface,
       .since_epoch = since_epoch(first.time),
       .direction = direction_of(first.way),
       .size = first.size,
       .bytes = source->ring.bytes_of(first),
       .missed_before = first.missed - std::exchange(source->missed, first.missed)});
  source->ring.release(first);
  return true;
}

std::uint64_t Feed::missed() const noexcept {
  std::uint64_t total = 0;
  for (const Source& source : sources_) total += source.ring.missed();
  return total;
}

}  // namespace pollux::capture
