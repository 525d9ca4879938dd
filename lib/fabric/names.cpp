#include "names.hpp"

#include <netdb.h>
#include <rdma/fabric.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace pollux::fabric {

sockaddr_in name_of(Address address) noexcept {
  return {.sin_family = AF_INET,
          .sin_port = htons(address.port),
          .sin_addr = {htonl(std::to_underlying(address.host))}};
}

std::optional<Address> address_in(const void* name) noexcept {
  sockaddr_in aligned{};
  std::memcpy(&aligned, name, sizeof aligned);
  if (aligned.sin_family != AF_INET) return std::nullopt;
  return Address{Ipv4{ntohl(aligned.sin_addr.s_addr)}, ntohs(aligned.sin_port)};
}

std::optional<Address> resolve(const char* node, const char* service,
                               std::uint64_t flags) noexcept {
  const addrinfo hints{.ai_flags = ((flags & FI_SOURCE) != 0 ? AI_PASSIVE : 0) |
                                   ((flags & FI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0),
                       .ai_family = AF_INET,
                       .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(node, service, &hints, &found) != 0) return std::nullopt;
  const std::optional<Address> address = address_in(found->ai_addr);
  freeaddrinfo(found);
  return address;
}

bool write_name(Address address, void* to, std::size_t* size) noexcept {
  const sockaddr_in name = name_of(address);
  const std::size_t room = std::exchange(*size, sizeof name);
  if (room != 0) std::memcpy(to, &name, std::min(room, sizeof name));
  return room >= sizeof name;
}

}  // namespace pollux::fabric
