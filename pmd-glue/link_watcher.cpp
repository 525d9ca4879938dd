#include "pmd-glue/link_watcher.hpp"

#include <rte_ethdev.h>

#include <chrono>
#include <utility>

#include "pmd-glue/log.hpp"
#include "pmd-glue/port.hpp"

namespace pollux::pmd {
namespace {

/// Well inside a peer's patience. Asking some drivers takes a millisecond.
constexpr std::chrono::milliseconds kLinkPollInterval{200};

int on_link_event(std::uint16_t /*port*/, rte_eth_event_type /*type*/, void* watcher,
                  void* /*result*/) {
  static_cast<LinkWatcher*>(watcher)->note_event();
  return 0;
}

}  // namespace

bool link_is_up(std::uint16_t port) noexcept {
  rte_eth_link link{};
  return rte_eth_link_get_nowait(port, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

LinkWatcher::LinkWatcher(std::uint16_t port, bool polls, Quirks::WayOut way_out, const Cpus& cpus)
    : port_{port}, polls_{polls}, way_out_{way_out} {
  thread_ = start_thread("pollux-link", cpus,
                         [this, first = look()](const std::stop_token& stop) { run(stop, first); });
  // vhost and bonding raise events without being configured for them.
  rte_eth_dev_callback_register(port_, RTE_ETH_EVENT_INTR_LSC, on_link_event, this);
  // The link may have changed in between.
  if (!polls_) note_event();
}

LinkWatcher::~LinkWatcher() {
  while (rte_eth_dev_callback_unregister(port_, RTE_ETH_EVENT_INTR_LSC, on_link_event, this) ==
         -EAGAIN) {
    std::this_thread::yield();
  }
}

void LinkWatcher::note_event() {
  const std::scoped_lock lock{mutex_};
  has_event_ = true;
  changed_.notify_one();
}

LinkWatcher::State LinkWatcher::look() const noexcept {
  const bool up = link_is_up(port_);
  return {up, up && way_out_ != nullptr ? way_out_(port_) : 0};
}

void LinkWatcher::run(const std::stop_token& stop, State last) {
  const auto take_event = [this] { return std::exchange(has_event_, false); };
  for (;;) {
    {
      std::unique_lock lock{mutex_};
      polls_ ? changed_.wait_for(lock, stop, kLinkPollInterval, take_event)
             : changed_.wait(lock, stop, take_event);
    }
    if (stop.stop_requested()) return;
    const State now = look();
    if (now == last) continue;
    const std::string link = "the link of " + port_name(port_);
    if (now.up) {
      times_up_.fetch_add(1, std::memory_order_relaxed);
      log(Severity::info, link + (last.up ? " has failed over" : " is up"));
    } else {
      log(Severity::warning, link + " is down");
    }
    last = now;
  }
}

}  // namespace pollux::pmd
