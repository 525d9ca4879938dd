#include "service/session.hpp"

#include <linux/sockios.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include <pollux/error.hpp>
#include <utility>

#include "base/bytes.hpp"
#include "base/memory_file.hpp"
#include "channel/survey_file.hpp"
#include "service/hang_up.hpp"

namespace pollux::service {
namespace {

using namespace std::chrono_literals;
using channel::Answer;
using channel::Call;
using Outcome = Answer::Outcome;

/// For the two calls that a client owes.
constexpr auto kOwedWithin = 10s;

}  // namespace

Session::Session(boost::asio::io_context& io, channel::Host& host, User& user, pid_t process,
                 Descriptor socket, std::function<void()> call_for_review)
    : host_{host},
      user_{user},
      process_{process},
      call_for_review_{std::move(call_for_review)},
      socket_{std::move(socket)},
      readable_{io, socket_.get()},
      rest_{io},
      overdue_{Time::clock::now() + kOwedWithin} {}

Session::~Session() { end(); }

void Session::start() noexcept {
  call_for_review_();
  try {
    place_ = user_.clients.lease(1);
    await_call();
  } catch (const std::exception& error) {
    end(error.what());
  }
}

void Session::await_call() {
  readable_.async_wait(boost::asio::posix::stream_descriptor::wait_read,
                       [self = shared_from_this()](const boost::system::error_code& error) {
                         if (!error && self->socket_) self->await_turn();
                       });
}

void Session::await_turn() {
  const Time now = Time::clock::now();
  const Time turn = user_.calls.book(now);
  if (turn <= now) return take_call();
  rest_.expires_at(turn);
  rest_.async_wait([self = shared_from_this()](const boost::system::error_code& error) {
    if (!error && self->socket_) self->take_call();
  });
}

bool Session::has_unread_answer() const noexcept {
  int bytes = 0;
  return ioctl(socket_.get(), SIOCOUTQ, &bytes) == 0 &&
         std::cmp_greater_equal(bytes, sizeof(Answer));
}

void Session::take_call() noexcept {
  try {
    const Next next = peek(socket_);
    if (next == Next::nothing_yet) return await_call();
    if (next == Next::descriptors) throw Offence{"it sent descriptors"};
    Call call;
    const ssize_t size = recv(socket_.get(), &call, sizeof call, MSG_DONTWAIT | MSG_TRUNC);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return await_call();
    if (size <= 0) return end();
    if (static_cast<std::size_t>(size) >= sizeof call.version &&
        call.version != channel::kCallVersion) {
      throw Offence{
          "it speaks another version than this polluxd: install one release of both, and restart "
          "the daemon"};
    }
    if (size != sizeof call) throw Offence{"it sent something that is no call"};
    answer(call);
    if (socket_) await_call();
  } catch (const std::exception& error) {
    end(error.what());
  }
}

void Session::answer(const Call& call) {
  if (call.engine >= host_.drivers().size())
    throw Offence{"it named an engine that there is none of"};
  // Unread files would count against no quota, and against the daemon's limit on those under way.
  if (has_unread_answer()) throw Offence{"it does not read the answers to its calls"};
  bool sent = false;
  try {
    Reply reply = serve(call);
    std::vector<int> files;
    std::ranges::transform(reply.files, std::back_inserter(files), &Descriptor::get);
    sent = send({.value = reply.value}, reply.tail.bytes(), files);
    if (reply.on_mapped) {
      unsealed_ = std::move(reply);
      overdue_ = Time::clock::now() + kOwedWithin;
    }
  } catch (const UsageError& error) {
    sent = send({Outcome::usage_error}, as_bytes(error.what()));
  } catch (const Error& error) {
    sent = send({Outcome::error}, as_bytes(error.what()));
  }
  if (sent) return;
  if (errno == EPIPE || errno == ECONNRESET) return end();
  throw std::system_error{errno, std::generic_category(), "the daemon could not answer it"};
}

Reply Session::serve(const Call& call) {
  using channel::Verb;
  if ((call.verb == Verb::hello) != lodgings_.empty() ||
      (call.verb == Verb::mapped) != unsealed_.has_value()) {
    throw Offence{"it made a call out of turn"};
  }
  overdue_ = Time::max();
  channel::Driver& driver = *host_.drivers()[call.engine];
  if (call.verb == Verb::hello) {
    for (channel::Driver* const engine : host_.drivers())
      lodgings_.emplace_back(*engine, user_, lodgings_.size(), process_, call_for_review_);
    return greet();
  }
  if (call.verb == Verb::mapped) return on_mapped(call.port != 0);
  if (call.verb == Verb::capture) return offer_capture(driver, call.extent.size);
  Reply reply;
  if (call.verb == Verb::clocks) {
    reply.tail.add(read_both_clocks(host_.clock()));
  } else if (call.verb == Verb::counters) {
    reply.tail.add(driver.counters());
  } else if (call.verb == Verb::survey) {
    const Survey survey = driver.survey();
    reply.value = channel::size_of(survey);
    reply.files.push_back(channel::write_survey(survey));
  } else if (draining_ && (call.verb == Verb::open || call.verb == Verb::enrol)) {
    throw Error{"polluxd is shutting down: attach again once it is back"};
  } else {
    reply = lodgings_[call.engine].serve(call);
    driver.rouse();
    call_for_review_();
  }
  return reply;
}

Reply Session::greet() const {
  Reply reply{.value = host_.drivers().front()->rotation()++};
  for (const channel::Driver* const engine : host_.drivers()) reply.tail.add(engine->address());
  return reply;
}

Reply Session::offer_capture(channel::Driver& driver, std::size_t snap_length) {
  // It would show every client's messages.
  if (user_.id != geteuid()) {
    throw Error{"only polluxd's own user may capture: run this as user " +
                std::to_string(geteuid())};
  }
  Reply reply;
  reply.files.push_back(make_memory_file(sizeof(channel::CaptureMemory)));
  reply.on_mapped = [this, capture = std::make_shared<Capture>(driver, reply.files[0],
                                                               snap_length)](bool mapped) {
    if (!mapped) return;
    capture->start();
    captures_.push_back(capture);
  };
  return reply;
}

Reply Session::on_mapped(bool mapped) {
  const Reply given = std::exchange(unsealed_, std::nullopt).value_or(Reply{});
  if (!std::ranges::all_of(given.files, seal_memory_file))
    throw Offence{"it has tampered with its memory's seals"};
  given.on_mapped(mapped);
  return {};
}

bool Session::send(Answer answer, Bytes tail, std::span<const int> files) noexcept {
  static_assert(std::has_unique_object_representations_v<Answer>);
  return channel::send_message(socket_, std::as_bytes(std::span{&answer, 1}), tail, files, false);
}

void Session::end(std::string_view reason) noexcept {
  if (!socket_) return;
  unsealed_.reset();
  captures_.clear();
  // Before the client hears of it, so that no more is written to its rings afterwards.
  for (Lodging& lodging : lodgings_) lodging.vacate();
  if (!reason.empty()) {
    spdlog::warn("detached process {} of user {}: {}", process_, user_.id, reason);
    static_cast<void>(send({Outcome::detached}, as_bytes(reason)));
  }
  readable_.release();
  hang_up(std::move(socket_), std::move(place_));
  call_for_review_();
}

bool Session::review() noexcept {
  if (socket_ && Time::clock::now() >= overdue_) end("it left a call unfinished");
  bool tidy = true;
  for (Lodging& lodging : lodgings_) {
    if (const char* const offence = lodging.offence()) end(offence);
    tidy &= lodging.tidy();
  }
  if (!tidy || (socket_ && overdue_ != Time::max())) call_for_review_();
  if (socket_ || !tidy) return true;
  // Now, for a handler that is still queued may keep this until after the engines have gone.
  lodgings_.clear();
  return false;
}

bool Session::finish_sends() noexcept {
  draining_ = true;
  bool done = true;
  for (Lodging& lodging : lodgings_) done &= lodging.finish_sends();
  return done;
}

bool Session::drain() noexcept {
  bool done = true;
  for (Lodging& lodging : lodgings_) done &= lodging.drain();
  return done;
}

}  // namespace pollux::service
