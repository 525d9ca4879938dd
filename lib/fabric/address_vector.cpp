#include "address_vector.hpp"

#include <cstdio>
#include <span>
#include <string>

#include "endpoint.hpp"
#include "names.hpp"

namespace pollux::fabric {
namespace {

const char* name_as_text(fid_av* /*vector*/, const void* name, char* text,
                         std::size_t* size) noexcept {
  const std::string whole = "fi_sockaddr_in://" + to_string(address_in(name).value_or(Address{}));
  *size = static_cast<std::size_t>(std::snprintf(text, *size, "%s", whole.c_str())) + 1;
  return text;
}

}  // namespace

template <class AddressAt>
int AddressVector::insert(std::size_t count, fi_addr_t* numbers, std::uint64_t flags, void* context,
                          AddressAt address_at) noexcept {
  if ((flags & ~(FI_MORE | FI_SYNC_ERR)) != 0) return -FI_EBADFLAGS;
  return domain_->locked([&] {
    int inserted = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::optional<Address> address = address_at(i);
      const bool sound = address && address->host != Ipv4::any && address->port != 0;
      const fi_addr_t number = sound ? add(*address) : FI_ADDR_NOTAVAIL;
      if (numbers != nullptr) numbers[i] = number;
      if ((flags & FI_SYNC_ERR) != 0) static_cast<int*>(context)[i] = sound ? 0 : FI_EADDRNOTAVAIL;
      inserted += sound ? 1 : 0;
    }
    return inserted;
  });
}

AddressVector::AddressVector(Domain& domain, void* context) noexcept
    : Object{FI_CLASS_AV, context}, domain_{domain} {
  static fi_ops_av operations{
      .size = sizeof operations,
      .insert =
          [](fid_av* self, const void* names, std::size_t count, fi_addr_t* numbers,
             std::uint64_t flags, void* own) {
            return of(self).insert(count, numbers, flags, own, [names](std::size_t i) {
              return address_in(static_cast<const std::byte*>(names) + i * sizeof(sockaddr_in));
            });
          },
      .insertsvc =
          [](fid_av* self, const char* node, const char* service, fi_addr_t* number,
             std::uint64_t flags, void* own) {
            return of(self).insert(1, number, flags, own,
                                   [&](std::size_t) { return resolve(node, service, 0); });
          },
      .insertsym = kUnsupported,
      .remove =
          [](fid_av* self, fi_addr_t* numbers, std::size_t count, std::uint64_t) {
            return of(self).domain_->locked([&] {
              bool all_known = true;
              for (const fi_addr_t number : std::span{numbers, count})
                all_known &= of(self).remove(number);
              return all_known ? 0 : -FI_EINVAL;
            });
          },
      .lookup =
          [](fid_av* self, fi_addr_t number, void* name, std::size_t* size) {
            return of(self).domain_->locked([&] {
              const std::optional<Address> address = of(self).at(number);
              if (address) write_name(*address, name, size);
              return address ? 0 : -FI_EINVAL;
            });
          },
      .straddr = name_as_text,
      .av_set = kUnsupported};
  ops = &operations;
}

fi_addr_t AddressVector::number_of(Address address) const noexcept {
  const auto found = numbers_.find(address);
  return found != numbers_.end() ? found->second : FI_ADDR_NOTAVAIL;
}

fi_addr_t AddressVector::add(Address address) {
  if (free_numbers_.empty()) {
    free_numbers_.insert(addresses_.size());
    addresses_.emplace_back();
  }
  const fi_addr_t number = *free_numbers_.begin();
  numbers_.emplace(address, number);
  free_numbers_.erase(number);
  addresses_[number] = address;
  for (Endpoint* const endpoint : endpoints) endpoint->on_inserted(address);
  return number;
}

bool AddressVector::remove(fi_addr_t number) {
  const std::optional<Address> address = at(number);
  if (!address) return false;
  free_numbers_.insert(number);
  addresses_[number].reset();
  auto entry = numbers_.equal_range(*address).first;
  while (entry->second != number) ++entry;
  numbers_.erase(entry);
  if (numbers_.contains(*address)) return true;
  for (Endpoint* const endpoint : endpoints) endpoint->messenger().forget(*address);
  return true;
}

}  // namespace pollux::fabric
