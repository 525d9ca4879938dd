// lender EAL-ARGUMENTS -- SETTINGS REGIONS
// Sends from each kind of memory, from its node's first port to its last, and checks what arrives.
// Prints a JSON object of the bytes that the sending engine copied of a message of each kind.
// On the way it opens and closes a number of REGIONS.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include <pollux/pollux.hpp>

namespace {

using namespace pollux;
using namespace std::chrono_literals;

using Memory = std::span<std::byte>;

constexpr std::size_t kMessageBytes = 100'000;
constexpr std::size_t kMappedBytes = std::size_t{2} << 20U;
constexpr unsigned kAttempts = 50;

void expect(bool fact, const char* what) {
  if (!fact) throw Error{std::string{"expected "} + what};
}

/// New pages, in place of any that were `at` that address.
Memory map_pages(int flags, void* at = nullptr) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS | (at == nullptr ? 0 : MAP_FIXED);
  void* const start = ::mmap(at, kMappedBytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  expect(start != MAP_FAILED, "memory");
  return {static_cast<std::byte*>(start), kMappedBytes};
}

class Lender {
 public:
  explicit Lender(Node& node)
      : node_{node},
        sender_{node.open()},
        receiver_{node.open({.address = node.addresses().back()})} {}

  [[nodiscard]] Region region(Memory memory) { return sender_.region(memory); }

  void send_buffer() {
    Buffer buffer = sender_.allocate(kMessageBytes);
    fill(buffer.bytes());
    await(sender_.send(Peer{receiver_.address()}, std::move(buffer), {.notify = true}));
  }

  /// Closing the region waits until the device has given back every segment.
  void send_own(Memory memory) {
    const Region whole = region(memory);
    fill(memory);
    const std::array slices{whole.slice()};
    await(sender_.send(Peer{receiver_.address()}, {}, slices, {.notify = true}));
  }

  /// A frame that is sent again is a copy, so only an attempt without any counts.
  [[nodiscard]] std::uint64_t copied_by(const std::function<void()>& send) const {
    for (unsigned attempt = 0; attempt < kAttempts; ++attempt) {
      const Counters before = node_.survey().front().counters;
      send();
      Counters since = node_.survey().front().counters;
      since -= before;
      if (since[Counter::retransmits] == 0) return since[Counter::bytes_copied];
    }
    throw Error{"expected a message without a retransmission"};
  }

 private:
  void fill(Memory memory) {
    std::ranges::generate(memory, [this] { return static_cast<std::byte>(random_()); });
    expected_.assign(memory.begin(), memory.end());
  }

  void await(Status taken) {
    expect(taken == Status::ok, "the send to be taken");
    bool arrived = false;
    bool completed = false;
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while (!arrived || !completed) {
      expect(std::chrono::steady_clock::now() < deadline, "the send to end");
      receiver_.poll([&](const Message& message) {
        expect(std::ranges::equal(message.bytes(), expected_), "the bytes that were sent");
        arrived = true;
      });
      sender_.poll([](const Message& /*message*/) {},
                   [&](const Event& event) {
                     if (event.kind != Event::Kind::completed) throw Error{to_string(event)};
                     completed = true;
                   });
    }
  }

  Node& node_;
  Endpoint sender_;
  Endpoint receiver_;
  std::minstd_rand random_{1};
  std::vector<std::byte> expected_;
};

void lend_everything(Node& node) {
  Lender lender{node};
  std::cout << R"({"size":)" << kMessageBytes;
  const auto report = [&](const char* kind, const std::function<void()>& send) {
    std::cout << ",\"" << kind << "\":" << lender.copied_by(send) << std::flush;
  };
  report("allocated", [&] { lender.send_buffer(); });

  std::vector<std::byte> heap(kMessageBytes + 1);
  report("heap", [&] { lender.send_own(Memory{heap}.subspan(1)); });

  const Memory huge = map_pages(MAP_HUGETLB);
  report("hugepage", [&] { lender.send_own(huge.subspan(kMessageBytes, kMessageBytes)); });

  // A mapping that outlived its region would show the device the old pages.
  const Memory pages = map_pages(0);
  lender.send_own(pages.first(kMessageBytes));
  for (auto left = std::stoul(node.arguments().at(0)); left > 0; --left) {
    lender.region(pages.first(1)).close();
  }
  report("remapped", [&] { lender.send_own(map_pages(0, pages.data()).first(kMessageBytes)); });

  const Region neighbour = lender.region(pages.first(1));
  report("shared_page", [&] { lender.send_own(pages.subspan(1, kMessageBytes)); });
  std::cout << "}\n";
}

}  // namespace

int main(int argc, char** argv) try {
  Node node = Node::launch(argc, argv);
  lend_everything(node);
} catch (const std::exception& error) {
  std::cerr << "lender: " << error.what() << '\n';
  return 1;
}
