// An MPI program that checks every byte that it receives. It knows nothing of Pollux.
//
//   mpi-checks all     everything, on an even number of ranks
//   mpi-checks large   one message of 64 MiB, from rank 0 to rank 1
//   mpi-checks orphan  rank 1 is killed while rank 0 waits for it
//
// The first two print "checked", and stay until their input ends, so that counters can be read.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <limits>
#include <string_view>
#include <vector>

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr int kLargest = 64 << 20;
/// One that travels with its header, and one that waits for its receive.
constexpr std::array kBothWays{100, 200'000};

int rank = 0;
int ranks = 0;

void expect(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "rank " << rank << " expected " << what << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/// With two hosts, it is on the other.
int partner() { return (rank + ranks / 2) % ranks; }
bool leads() { return rank < partner(); }
int length(const Bytes& bytes) { return static_cast<int>(bytes.size()); }
Bytes blank(int size) { return Bytes(static_cast<std::size_t>(size)); }

/// It differs by sender, tag and place.
Bytes pattern(int size, int sender, int tag) {
  Bytes bytes = blank(size);
  auto state = static_cast<std::uint32_t>(size + sender * 7919 + tag * 104729) * 0x9e3779b1U;
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>((state += 0x9e3779b1U) >> 24);
  return bytes;
}

int count_of(const MPI_Status& status) {
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  return count;
}

void send(int size, int to, int tag) {
  MPI_Send(pattern(size, rank, tag).data(), size, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

/// `from` and `tag` may be wildcards.
MPI_Status receive(int size, int from, int tag) {
  Bytes bytes = blank(size);
  MPI_Status status;
  MPI_Recv(bytes.data(), size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &status);
  expect(from == MPI_ANY_SOURCE || from == status.MPI_SOURCE, "the source that it named");
  expect(tag == MPI_ANY_TAG || tag == status.MPI_TAG, "the tag that it named");
  expect(count_of(status) == size, "the length that was sent");
  expect(bytes == pattern(size, status.MPI_SOURCE, status.MPI_TAG), "the bytes that were sent");
  return status;
}

/// A send that is under way, and is waited for when this is dropped.
class Sending {
 public:
  Sending(int size, int to, int tag, decltype(&MPI_Isend) start = MPI_Isend)
      : bytes_{pattern(size, rank, tag)} {
    start(bytes_.data(), size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request_);
  }
  Sending(const Sending&) = delete;
  Sending& operator=(const Sending&) = delete;
  ~Sending() { MPI_Wait(&request_, MPI_STATUS_IGNORE); }

  [[nodiscard]] bool is_complete() {
    int complete = 0;
    MPI_Test(&request_, &complete, MPI_STATUS_IGNORE);
    return complete != 0;
  }

 private:
  Bytes bytes_;
  MPI_Request request_{};
};

void check_sizes() {
  // Around the limits of an inject, a frame, an eager message and a chunk.
  for (const int size : {0, 1, 64, 65, 1399, 1400, 1401, 1500, 32767, 32768, 32769, 65536, 65537,
                         1 << 20, (4 << 20) + 3}) {
    const Sending sending{size, partner(), 1};
    receive(size, partner(), 1);
  }
}

void check_largest() {
  if (rank == 0) send(kLargest, partner(), 2);
  if (partner() == 0) receive(kLargest, 0, 2);
}

void check_self() {
  for (const int size : {0, 100, 200'000, 4 << 20}) {
    const Sending sending{size, rank, 3};
    receive(size, rank, 3);
  }
}

/// Each sender's messages must also come in the order that it sent them in.
void check_wildcards() {
  constexpr int kEach = 10;
  for (const int size : kBothWays) {
    std::vector<int> next(static_cast<std::size_t>(ranks));
    for (int i = 0; i < (rank == 0 ? kEach * (ranks - 1) : 0); ++i) {
      const MPI_Status status = receive(size, MPI_ANY_SOURCE, MPI_ANY_TAG);
      expect(status.MPI_TAG == next.at(static_cast<std::size_t>(status.MPI_SOURCE))++, "order");
    }
    for (int tag = 0; tag < (rank == 0 ? 0 : kEach); ++tag) send(size, 0, tag);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// More than a receiver holds of unexpected messages, taken last first.
void check_unexpected() {
  constexpr int kMessages = 100;
  constexpr int kSize = 20'000;
  std::deque<Sending> sends;
  for (int tag = 0; tag < kMessages; ++tag) sends.emplace_back(kSize, partner(), tag);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int tag = kMessages - 1; tag >= 0; --tag) receive(kSize, partner(), tag);
}

void check_synchronous_sends() {
  for (const int size : {0, 100, 200'000}) {
    Sending sending{size, partner(), 4, MPI_Issend};
    MPI_Probe(partner(), 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    expect(!sending.is_complete(), "a synchronous send to wait for its receive");
    MPI_Barrier(MPI_COMM_WORLD);
    receive(size, partner(), 4);
  }
}

bool has_arrived(int tag) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

void check_probes() {
  for (const int size : kBothWays) {
    const Sending sending{size, partner(), 5};
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    expect(status.MPI_SOURCE == partner() && status.MPI_TAG == 5 && count_of(status) == size,
           "a probe to describe the message");
    expect(has_arrived(5) && !has_arrived(6), "a probe to find its own tag alone");

    MPI_Message message{};
    MPI_Mprobe(partner(), 5, MPI_COMM_WORLD, &message, &status);
    expect(count_of(status) == size && !has_arrived(5), "a matched probe to claim the message");
    Bytes bytes = blank(size);
    MPI_Mrecv(bytes.data(), size, MPI_BYTE, &message, &status);
    expect(bytes == pattern(size, partner(), 5), "the claimed message");
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

void check_cancel() {
  Bytes bytes = blank(100);
  MPI_Request request{};
  MPI_Irecv(bytes.data(), length(bytes), MPI_BYTE, partner(), 7, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Status status;
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  expect(cancelled != 0, "a receive to be cancelled");
  MPI_Barrier(MPI_COMM_WORLD);
  const Sending sending{100, partner(), 7};
  receive(100, partner(), 7);
  expect(bytes == blank(100), "a cancelled receive to get nothing");
}

void check_truncation() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (const int size : kBothWays) {
    const Sending sending{size, partner(), 8};
    Bytes bytes = blank(size);
    const int error =
        MPI_Recv(bytes.data(), size / 2, MPI_BYTE, partner(), 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect(error == MPI_ERR_TRUNCATE, "MPI_ERR_TRUNCATE");
    Bytes wanted = pattern(size, partner(), 8);
    std::fill(wanted.begin() + size / 2, wanted.end(), 0);
    expect(bytes == wanted, "what fits of a truncated message, and no more");
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

template <class Part>
Bytes for_each_rank(Part part) {
  Bytes whole;
  for (int each = 0; each < ranks; ++each) {
    const Bytes bytes = part(each);
    whole.insert(whole.end(), bytes.begin(), bytes.end());
  }
  return whole;
}

void check_collectives(int size) {
  const int root = ranks - 1;
  const Bytes mine = pattern(size, rank, 9);
  const Bytes everyones = for_each_rank([&](int each) { return pattern(size, each, 9); });
  Bytes sum = blank(size);
  for (std::size_t i = 0; i < everyones.size(); ++i) sum[i % sum.size()] ^= everyones[i];

  Bytes one = mine;
  MPI_Bcast(one.data(), size, MPI_BYTE, root, MPI_COMM_WORLD);
  expect(one == pattern(size, root, 9), "MPI_Bcast's bytes");
  MPI_Reduce(mine.data(), one.data(), size, MPI_BYTE, MPI_BXOR, root, MPI_COMM_WORLD);
  expect(rank != root || one == sum, "MPI_Reduce's bytes");
  MPI_Scatter(everyones.data(), size, MPI_BYTE, one.data(), size, MPI_BYTE, root, MPI_COMM_WORLD);
  expect(one == mine, "MPI_Scatter's bytes");
  MPI_Allreduce(mine.data(), one.data(), size, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
  expect(one == sum, "MPI_Allreduce's bytes");

  Bytes all = blank(size * ranks);
  MPI_Gather(mine.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, root, MPI_COMM_WORLD);
  expect(rank != root || all == everyones, "MPI_Gather's bytes");
  const Bytes dealt = for_each_rank([&](int to) { return pattern(size, rank, to); });
  MPI_Alltoall(dealt.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, MPI_COMM_WORLD);
  expect(all == for_each_rank([&](int from) { return pattern(size, from, rank); }),
         "MPI_Alltoall's bytes");
  MPI_Allgather(mine.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, MPI_COMM_WORLD);
  expect(all == everyones, "MPI_Allgather's bytes");
}

void check_all() {
  expect(ranks % 2 == 0, "an even number of ranks");
  for (void (*const check)() :
       {check_wildcards, check_sizes, check_largest, check_self, check_unexpected,
        check_synchronous_sends, check_probes, check_cancel, check_truncation}) {
    check();
    // Or a wildcard could match the next check's messages.
    MPI_Barrier(MPI_COMM_WORLD);
  }
  for (const int size : kBothWays) check_collectives(size);
}

/// Without MPI_Finalize, which would wait for the dead.
[[noreturn]] void be_orphaned() {
  MPI_Barrier(MPI_COMM_WORLD);
  if (!leads()) {
    receive(1, partner(), 0);
    std::raise(SIGKILL);
  }
  send(1, partner(), 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  Bytes bytes = blank(200'000);
  const int error = MPI_Recv(bytes.data(), length(bytes), MPI_BYTE, partner(), 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
  std::cout << (error == MPI_SUCCESS ? "the receive succeeded" : "the receive failed") << '\n'
            << std::flush;
  std::_Exit(0);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::string_view what = argc == 2 ? argv[1] : "";
  if (what == "orphan") be_orphaned();
  expect(what == "all" || what == "large", "one argument: all, large or orphan");
  what == "all" ? check_all() : check_largest();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    std::cout << "checked " << ranks << " ranks\n" << std::flush;
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  }
  MPI_Finalize();
}
