#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "completion.hpp"
#include "domain.hpp"

namespace pollux::fabric {

class Endpoint;

/// Reading it is what makes its endpoints progress.
class CompletionQueue final : public Object<CompletionQueue, fid_cq> {
 public:
  CompletionQueue(Domain& domain, fi_cq_format format, void* context) noexcept;

  Completions completions;
  std::vector<Endpoint*> endpoints;

 private:
  /// `sources` may be null.
  ssize_t read(void* entries, std::size_t count, fi_addr_t* sources) noexcept;
  ssize_t take(std::byte* entries, std::size_t count, fi_addr_t* sources);
  ssize_t take_error(fi_cq_err_entry& entry);
  ssize_t wait_and_read(void* entries, std::size_t count, fi_addr_t* sources,
                        int milliseconds) noexcept;
  int nap() noexcept;

  Use<Domain> domain_;
  std::size_t entry_size_;
  /// The last read took all that there was.
  bool just_emptied_ = false;
  std::atomic<bool> signalled_ = false;
};

}  // namespace pollux::fabric
