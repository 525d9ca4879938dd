#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "domain.hpp"

namespace pollux::fabric {

class Endpoint;

/// The application's numbers for addresses. They count from 0, for maps as for tables.
class AddressVector final : public Object<AddressVector, fid_av> {
 public:
  AddressVector(Domain& domain, void* context) noexcept;

  [[nodiscard]] std::optional<Address> at(fi_addr_t number) const noexcept {
    return number < addresses_.size() ? addresses_[number] : std::nullopt;
  }
  /// `FI_ADDR_NOTAVAIL` for one that is not here.
  [[nodiscard]] fi_addr_t number_of(Address address) const noexcept;
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [address, number] : numbers_) visit(address);
  }

  /// Those that are told of each insertion and removal.
  std::vector<Endpoint*> endpoints;

 private:
  /// `address_at(i)` is empty for a wrong one. Returns how many were not.
  template <class AddressAt>
  int insert(std::size_t count, fi_addr_t* numbers, std::uint64_t flags, void* context,
             AddressAt address_at) noexcept;
  [[nodiscard]] fi_addr_t add(Address address);
  [[nodiscard]] bool remove(fi_addr_t number);

  Use<Domain> domain_;
  std::vector<std::optional<Address>> addresses_;
  std::set<fi_addr_t> free_numbers_;
  std::unordered_multimap<Address, fi_addr_t> numbers_;
};

}  // namespace pollux::fabric
