#include "transport/secrets.hpp"

#include <sodium/crypto_shorthash.h>

#include <algorithm>
#include <span>
#include <utility>

namespace pollux::transport {

std::uint64_t Secrets::draw() noexcept {
  ++drawn_;
  return hash(std::as_bytes(std::span{&drawn_, 1}));
}

void Secrets::sign(Greeting& greeting, const net::Route& route, Token token, Instant now) noexcept {
  last_issued_ = std::max(now, last_issued_ + Duration{1});
  greeting.issued = last_issued_;
  greeting.signature = signature(greeting, route, token);
}

bool Secrets::verify(const Greeting& greeting, const net::Route& route, Token token,
                     Instant now) const noexcept {
  return greeting.signature == signature(greeting, route, token) &&
         now - greeting.issued < kCookieLifetime;
}

std::uint64_t Secrets::hash(Bytes bytes) const noexcept {
  std::uint64_t result = 0;
  static_assert(sizeof result == crypto_shorthash_BYTES &&
                sizeof key_ == crypto_shorthash_KEYBYTES);
  crypto_shorthash(reinterpret_cast<unsigned char*>(&result),
                   reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                   reinterpret_cast<const unsigned char*>(key_.data()));
  return result;
}

std::uint64_t Secrets::signature(Greeting greeting, const net::Route& route,
                                 Token token) const noexcept {
  // The two fields that the signature cannot cover carry what else it must.
  greeting.signature = std::uint64_t{route.local_port} << 48U | route.address().bits();
  greeting.stamp = Instant{Duration{std::to_underlying(token)}};
  return hash(std::as_bytes(std::span{&greeting, 1}));
}

}  // namespace pollux::transport
