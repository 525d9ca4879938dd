#include "completion_queue.hpp"

#include <poll.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>

#include "endpoint.hpp"

namespace pollux::fabric {
namespace {

/// How long a blocking read polls before it sleeps.
constexpr std::chrono::microseconds kPatience{200};
/// It then looks this often for a signal, and for what another thread's progress has brought.
constexpr int kNapMilliseconds = 1;

/// By `fi_cq_format`. Each is the start of the next.
constexpr std::array kEntrySizes{std::size_t{0}, sizeof(fi_cq_entry), sizeof(fi_cq_msg_entry),
                                 sizeof(fi_cq_data_entry), sizeof(fi_cq_tagged_entry)};

const char* describe_cause(fid_cq* /*queue*/, int cause, const void* /*data*/, char* text,
                           std::size_t size) noexcept {
  thread_local std::string phrase;
  phrase = describe(static_cast<Cause>(cause));
  if (text == nullptr || size == 0) return phrase.c_str();
  std::snprintf(text, size, "%s", phrase.c_str());
  return text;
}

}  // namespace

CompletionQueue::CompletionQueue(Domain& domain, fi_cq_format format, void* context) noexcept
    : Object{FI_CLASS_CQ, context}, domain_{domain}, entry_size_{kEntrySizes[format]} {
  static fi_ops_cq operations{
      .size = sizeof operations,
      .read = [](fid_cq* self, void* entries,
                 std::size_t count) { return of(self).read(entries, count, nullptr); },
      .readfrom = [](fid_cq* self, void* entries, std::size_t count,
                     fi_addr_t* sources) { return of(self).read(entries, count, sources); },
      .readerr =
          [](fid_cq* self, fi_cq_err_entry* entry, std::uint64_t) {
            return of(self).domain_->locked([&] { return of(self).take_error(*entry); });
          },
      .sread = [](fid_cq* self, void* entries, std::size_t count, const void*,
                  int timeout) { return of(self).wait_and_read(entries, count, nullptr, timeout); },
      .sreadfrom =
          [](fid_cq* self, void* entries, std::size_t count, fi_addr_t* sources, const void*,
             int timeout) { return of(self).wait_and_read(entries, count, sources, timeout); },
      .signal =
          [](fid_cq* self) {
            of(self).signalled_ = true;
            return 0;
          },
      .strerror = describe_cause};
  ops = &operations;
}

[[gnu::flatten]] ssize_t CompletionQueue::read(void* entries, std::size_t count,
                                               fi_addr_t* sources) noexcept {
  return domain_->locked([&] {
    // Applications read until there is nothing. Polling for that answer would hold up their reply.
    if (!std::exchange(just_emptied_, false) && (completions.empty() || count == 0)) {
      for (Endpoint* const endpoint : endpoints) endpoint->messenger().progress();
    }
    return take(static_cast<std::byte*>(entries), count, sources);
  });
}

ssize_t CompletionQueue::take(std::byte* entries, std::size_t count, fi_addr_t* sources) {
  if (completions.empty()) return -FI_EAGAIN;
  if (completions.front().error != 0) return -FI_EAVAIL;
  std::size_t taken = 0;
  for (; taken < count && !completions.empty() && completions.front().error == 0; ++taken) {
    const Completion& completion = completions.front();
    std::memcpy(entries + taken * entry_size_, &completion.entry, entry_size_);
    if (sources != nullptr)
      sources[taken] = completion.sources != nullptr
                           ? completion.sources->number_of(completion.source)
                           : completion.source_number;
    completions.pop_front();
  }
  just_emptied_ = completions.empty();
  return static_cast<ssize_t>(taken);
}

ssize_t CompletionQueue::take_error(fi_cq_err_entry& entry) {
  if (completions.empty() || completions.front().error == 0) return -FI_EAGAIN;
  const Completion& completion = completions.front();
  std::memcpy(&entry, &completion.entry, sizeof completion.entry);
  entry.olen = completion.overflow;
  entry.err = completion.error;
  entry.prov_errno = static_cast<int>(completion.cause);
  // The entry of an application from before 1.5 ends here.
  if (FI_VERSION_LT(domain_->api_version(), FI_VERSION(1, 5)) ||
      std::exchange(entry.err_data_size, 0) == 0)
    entry.err_data = nullptr;
  completions.pop_front();
  return 1;
}

ssize_t CompletionQueue::wait_and_read(void* entries, std::size_t count, fi_addr_t* sources,
                                       int milliseconds) noexcept {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  // The first may not have polled.
  ssize_t result = read(entries, count, sources);
  while (result == -FI_EAGAIN && (result = read(entries, count, sources)) == -FI_EAGAIN) {
    const Clock::duration waited = Clock::now() - start;
    if (signalled_.exchange(false) ||
        (milliseconds >= 0 && waited >= std::chrono::milliseconds{milliseconds}))
      break;
    if (const int error = waited > kPatience ? nap() : 0; error != 0) return error;
  }
  return result;
}

int CompletionQueue::nap() noexcept {
  return guarded([this] {
    std::vector<pollfd> watched;
    {
      const auto held = domain_->lock();
      for (Endpoint* const endpoint : endpoints) {
        pollux::Endpoint& own = endpoint->messenger().endpoint();
        try {
          if (!own.arm()) return 0;
          watched.push_back({.fd = own.fd(), .events = POLLIN});
        } catch (const Error&) {
          // Without a daemon there is no descriptor. The next read tells of that loss.
        }
      }
    }
    poll(watched.data(), watched.size(), kNapMilliseconds);
    return 0;
  });
}

}  // namespace pollux::fabric
