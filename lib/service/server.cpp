#include "service/server.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <list>
#include <map>
#include <thread>

#include <pollux/error.hpp>

#include "service/session.hpp"

namespace pollux::service {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock::time_point;

/// Requests for a review that come within this time share one.
constexpr auto kReviewPeriod = 50ms;
constexpr auto kDrainPeriod = 2ms;

}  // namespace

class Server::Clients : Pinned {
 public:
  Clients(boost::asio::io_context& io, std::shared_ptr<channel::Host> host, Policy policy)
      : io_{io},
        host_{std::move(host)},
        policy_{std::move(policy)},
        review_requests_{std::make_shared<Descriptor>(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))},
        review_requested_{io},
        review_timer_{io},
        drain_timer_{io} {
    if (!*review_requests_) throw Error{"cannot make an eventfd: raise the limit on open files"};
    review_requested_.assign(review_requests_->get());
    await_review_request();
  }

  ~Clients() {
    for (const auto& session : sessions_) session->end();
    // An engine keeps an endpoint until its flows and the port have let go of the client's memory.
    for (review(); !sessions_.empty(); review()) std::this_thread::sleep_for(kDrainPeriod);
    review_requested_.release();
  }

  void adopt(Descriptor socket) {
    ucred client{};
    socklen_t size = sizeof client;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &client, &size) != 0) return;
    User& user = users_
                     .try_emplace(client.uid, client.uid, policy_.quota_of(client.uid),
                                  host_->drivers().size())
                     .first->second;
    // A client that has just died must not count against the next, nor pile up.
    review();
    const auto call_for_review = [requests = review_requests_] {
      eventfd_write(requests->get(), 1);
    };
    sessions_
        .emplace_back(std::make_shared<Session>(io_, *host_, user, client.pid, std::move(socket),
                                                call_for_review))
        ->start();
  }

  /// Endpoints go on receiving until `sends_due`, for as long as any has sends: those may be to
  /// another client.
  void drain(Time sends_due, Time deadline, std::function<void()> done) {
    const Time now = Time::clock::now();
    const bool sent = of_each(&Session::finish_sends);
    if (((sent || now >= sends_due) && of_each(&Session::drain)) || now >= deadline) return done();
    drain_timer_.expires_after(kDrainPeriod);
    drain_timer_.async_wait([this, sends_due, deadline,
                             done = std::move(done)](const boost::system::error_code& error) {
      if (!error) drain(sends_due, deadline, done);
    });
  }

 private:
  [[nodiscard]] bool of_each(bool (Session::*step)() noexcept) noexcept {
    bool done = true;
    for (const auto& session : sessions_) done &= std::invoke(step, session);
    return done;
  }

  void review() noexcept {
    sessions_.remove_if([](const auto& session) { return !session->review(); });
  }

  /// Nothing runs by the clock, so clients that make no calls cost this thread nothing.
  void await_review_request() {
    const auto review_now = [this](const boost::system::error_code& error) {
      if (error) return;
      eventfd_t requests = 0;
      eventfd_read(review_requests_->get(), &requests);
      review();
      await_review_request();
    };
    review_requested_.async_wait(boost::asio::posix::stream_descriptor::wait_read,
                                 [this, review_now](const boost::system::error_code& error) {
                                   if (error) return;
                                   review_timer_.expires_after(kReviewPeriod);
                                   review_timer_.async_wait(review_now);
                                 });
  }

  boost::asio::io_context& io_;
  std::shared_ptr<channel::Host> host_;
  Policy policy_;
  std::map<uid_t, User> users_;
  std::list<std::shared_ptr<Session>> sessions_;
  /// Engines write to it too, and may outlive the server.
  std::shared_ptr<Descriptor> review_requests_;
  /// Borrows it.
  boost::asio::posix::stream_descriptor review_requested_;
  boost::asio::steady_timer review_timer_;
  boost::asio::steady_timer drain_timer_;
};

Server::Server(boost::asio::io_context& io, std::shared_ptr<channel::Host> host, Policy policy)
    : clients_{std::make_unique<Clients>(io, std::move(host), std::move(policy))} {}

Server::~Server() = default;

void Server::adopt(Descriptor socket) { clients_->adopt(std::move(socket)); }

void Server::drain(Duration timeout, std::function<void()> done) {
  const Time now = Time::clock::now();
  clients_->drain(now + timeout / 2, now + timeout, std::move(done));
}

}  // namespace pollux::service
