#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <catch2/catch.hpp>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/scratch.hpp"
#include "tests/system/process.hpp"

namespace pollux::test {
namespace {

constexpr int kPatienceMilliseconds = 30'000;
constexpr auto kLaunch = "--no-pci --vdev=net_ring0 -- --address 192.0.2.1/24 --peer-timeout 60";

using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;
struct Close {
  void operator()(auto* object) const { CHECK(fi_close(&object->fid) == 0); }
};
template <class Object>
using Open = std::unique_ptr<Object, Close>;

void set(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no other thread reads it.
}

/// Null if the provider has nothing for the hints, as `adjust` leaves them.
Info look_up(const std::function<void(fi_info&)>& adjust = [](fi_info&) {}) {
  set("FI_PROVIDER_PATH", PROVIDER_FOLDER);
  set("FI_PROVIDER", "pollux");
  const Info hints{fi_allocinfo(), fi_freeinfo};
  hints->caps = FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE;
  adjust(*hints);
  fi_info* found = nullptr;
  const int result = fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &found);
  REQUIRE((result == 0 || result == -FI_ENODATA));
  return {found, fi_freeinfo};
}

template <class Object>
Open<Object> made_by(const std::function<int(Object**)>& open) {
  Object* made = nullptr;
  REQUIRE(open(&made) == 0);
  return Open<Object>{made};
}

Open<fid_fabric> open_fabric(const Info& info) {
  REQUIRE(info != nullptr);
  return made_by<fid_fabric>(
      [&](auto made) { return fi_fabric(info->fabric_attr, made, nullptr); });
}

/// A domain and an address vector.
struct Site {
  explicit Site(bool attached) {
    set("FI_POLLUX_ARGS", attached ? "" : kLaunch);
    if (attached) {
      set("POLLUX_SOCKET", scratch / "socket");
      daemon = std::make_unique<Process>(Command{POLLUXD} + "--no-pci -- --peer-timeout 60");
      daemon->await("ready at");
    }
    domain = made_by<fid_domain>(
        [&](auto made) { return fi_domain(fabric.get(), info.get(), made, nullptr); });
    fi_av_attr attributes{};
    addresses = made_by<fid_av>(
        [&](auto made) { return fi_av_open(domain.get(), &attributes, made, nullptr); });
  }

  Scratch scratch;
  std::unique_ptr<Process> daemon;
  Info info = look_up();
  Open<fid_fabric> fabric = open_fabric(info);
  Open<fid_domain> domain;
  Open<fid_av> addresses;
};

/// An endpoint that is in its site's vector, and its queue.
struct Port {
  explicit Port(Site& site, std::uint64_t flags = 0) {
    fi_cq_attr attributes{.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC};
    queue = made_by<fid_cq>(
        [&](auto made) { return fi_cq_open(site.domain.get(), &attributes, made, nullptr); });
    endpoint = made_by<fid_ep>(
        [&](auto made) { return fi_endpoint(site.domain.get(), site.info.get(), made, nullptr); });
    REQUIRE(fi_enable(endpoint.get()) == -FI_ENOAV);
    REQUIRE(fi_ep_bind(endpoint.get(), &site.addresses->fid, 0) == 0);
    REQUIRE(fi_enable(endpoint.get()) == -FI_ENOCQ);
    REQUIRE(fi_ep_bind(endpoint.get(), &queue->fid, FI_TRANSMIT | FI_RECV | flags) == 0);
    REQUIRE(fi_enable(endpoint.get()) == 0);
    std::size_t size = sizeof name;
    REQUIRE(fi_getname(&endpoint->fid, &name, &size) == 0);
    REQUIRE(fi_av_insert(site.addresses.get(), &name, 1, &number, 0, nullptr) == 1);
  }

  [[nodiscard]] ssize_t send(const std::string& text, fi_addr_t to, std::uint64_t tag) const {
    return fi_tsend(endpoint.get(), text.data(), text.size(), nullptr, to, tag, nullptr);
  }
  [[nodiscard]] ssize_t receive(std::string& text, fi_addr_t from, std::uint64_t tag) const {
    return fi_trecv(endpoint.get(), text.data(), text.size(), nullptr, from, tag, 0, nullptr);
  }
  [[nodiscard]] ssize_t wait(int milliseconds = kPatienceMilliseconds) const {
    fi_cq_tagged_entry entry{};
    return fi_cq_sread(queue.get(), &entry, 1, nullptr, milliseconds);
  }
  [[nodiscard]] fi_cq_err_entry await_error() const {
    REQUIRE(wait() == -FI_EAVAIL);
    fi_cq_err_entry entry{};
    REQUIRE(fi_cq_readerr(queue.get(), &entry, 0) == 1);
    return entry;
  }

  Open<fid_cq> queue;
  Open<fid_ep> endpoint;
  sockaddr_in name{};
  fi_addr_t number = FI_ADDR_NOTAVAIL;
};

/// What the provider says when it cannot open a domain.
std::string complaint() {
  const Info info = look_up();
  const Open<fid_fabric> fabric = open_fabric(info);
  const std::ostringstream said;
  std::streambuf* const usual = std::cerr.rdbuf(said.rdbuf());
  fid_domain* domain = nullptr;
  const int result = fi_domain(fabric.get(), info.get(), &domain, nullptr);
  std::cerr.rdbuf(usual);
  CHECK(result < 0);
  return said.str();
}

TEST_CASE("hints are met or refused, with nothing started") {
  set("FI_POLLUX_ARGS", "--no-such-option");
  const Info usual = look_up();
  REQUIRE(usual != nullptr);
  CHECK(usual->src_addrlen == sizeof(sockaddr_in));
  CHECK(look_up([](fi_info& hints) { hints.caps |= FI_RMA; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.caps |= FI_MULTI_RECV; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IN6; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.ep_attr->type = FI_EP_MSG; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.tx_attr->inject_size = 1401; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.tx_attr->msg_order = FI_ORDER_RAW; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.rx_attr->iov_limit = 2; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.domain_attr->cq_data_size = 9; }) == nullptr);
  CHECK(look_up([](fi_info& hints) { hints.domain_attr->data_progress = FI_PROGRESS_AUTO; }) ==
        nullptr);
}

TEST_CASE("wrong arguments and a missing daemon are named") {
  set("FI_POLLUX_ARGS", "--no-pci -- stray");
  CHECK_THAT(complaint(), Catch::Contains("stray"));
  const Scratch scratch;
  set("FI_POLLUX_ARGS", "");
  set("POLLUX_SOCKET", scratch / "absent");
  CHECK_THAT(complaint(), Catch::Contains(scratch / "absent"));
}

TEST_CASE("a killed daemon fails what waits") {
  Site site{true};
  const Port port{site};
  std::string text(1, '?');
  REQUIRE(port.receive(text, FI_ADDR_UNSPEC, 1) == 0);
  site.daemon->signal(SIGKILL);
  CHECK(port.await_error().err == FI_EHOSTUNREACH);
  CHECK(port.send(text, port.number, 1) == -FI_EHOSTUNREACH);
}

TEST_CASE("objects close in order, and entries outlive their vector") {
  Site site{GENERATE(true, false)};
  Port first{site};
  Port second{site};
  std::string text(1, '?');
  REQUIRE(first.receive(text, second.number, 1) == 0);
  REQUIRE(second.send("!", first.number, 1) == 0);
  while (fi_cq_read(first.queue.get(), nullptr, 0) == -FI_EAGAIN) {
  }
  for (fid* const used :
       {&site.fabric->fid, &site.domain->fid, &site.addresses->fid, &first.queue->fid})
    REQUIRE(fi_close(used) == -FI_EBUSY);

  first.endpoint.reset();
  second.endpoint.reset();
  site.addresses.reset();

  fi_cq_tagged_entry entry{};
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  CHECK(fi_cq_readfrom(first.queue.get(), &entry, 1, &source) == 1);
  CHECK(source == second.number);
  CHECK(text == "!");
}

TEST_CASE("a selective queue has errors alone") {
  Site site{GENERATE(true, false)};
  const Port port{site, FI_SELECTIVE_COMPLETION};
  std::string whole(5, '?');
  std::string cut(2, '?');
  REQUIRE(port.receive(whole, port.number, 1) == 0);
  REQUIRE(port.receive(cut, port.number, 2) == 0);
  REQUIRE(port.send("first", port.number, 1) == 0);
  REQUIRE(port.send("second", port.number, 2) == 0);

  const fi_cq_err_entry error = port.await_error();

  CHECK(error.err == FI_ETRUNC);
  CHECK(error.tag == 2);
  CHECK(error.olen == 4);
  CHECK(whole + cut == "firstse");
  CHECK(port.wait(5) == -FI_EAGAIN);
}

TEST_CASE("addresses are looked up, removed and their numbers used again") {
  Site site{false};
  Port port{site};
  sockaddr_in name{};
  std::size_t size = sizeof name;
  CHECK(fi_av_lookup(site.addresses.get(), port.number, &name, &size) == 0);
  CHECK(name.sin_port == port.name.sin_port);
  CHECK(fi_av_remove(site.addresses.get(), &port.number, 1, 0) == 0);
  CHECK(fi_av_remove(site.addresses.get(), &port.number, 1, 0) == -FI_EINVAL);
  CHECK(port.send("", port.number, 1) == -FI_EINVAL);
  std::array<sockaddr_in, 2> names{sockaddr_in{}, name};
  std::array<fi_addr_t, 2> numbers{};
  CHECK(fi_av_insert(site.addresses.get(), names.data(), 2, numbers.data(), 0, nullptr) == 1);
  CHECK(numbers == std::array{FI_ADDR_NOTAVAIL, port.number});
}

TEST_CASE("a signal ends a blocking read") {
  Site site{GENERATE(true, false)};
  const Port port{site};
  auto reader = std::async(std::launch::async, [&] { return port.wait(-1); });
  CHECK(reader.wait_for(std::chrono::milliseconds{20}) == std::future_status::timeout);
  CHECK(fi_cq_signal(port.queue.get()) == 0);
  CHECK(reader.get() == -FI_EAGAIN);
}

TEST_CASE("two threads share an endpoint") {
  constexpr std::size_t kCount = 40;
  Site site{GENERATE(true, false)};
  const Port port{site};
  std::vector<std::string> sent;
  std::vector<std::string> received;
  for (std::size_t i = 0; i < kCount; ++i) {
    sent.emplace_back(i * 4000, static_cast<char>('A' + i));
    received.emplace_back(i * 4000, '?');
  }
  const auto run = [&](const std::function<ssize_t(std::size_t)>& start) {
    std::size_t ended = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      if (start(i) != 0) return ended;
    }
    while (ended < kCount && port.wait() == 1) ++ended;
    return ended;
  };

  auto sender = std::async(std::launch::async, run,
                           [&](std::size_t i) { return port.send(sent[i], port.number, i); });
  CHECK(run([&](std::size_t i) { return port.receive(received[i], port.number, i); }) == kCount);

  CHECK(sender.get() == kCount);
  CHECK((received == sent));
}

}  // namespace
}  // namespace pollux::test
