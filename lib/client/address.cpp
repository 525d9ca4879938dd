#include <pollux/address.hpp>

#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <utility>

#include <pollux/error.hpp>

namespace pollux {
namespace {

/// Keeps the error to one line, whatever was typed.
std::string quoted(std::string_view text) {
  std::string result{text};
  for (char& letter : result) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = '?';
  }
  return "'" + result + "'";
}

}  // namespace

Ipv4 parse_ipv4(std::string_view text) {
  in_addr parsed{};
  if (text.contains('\0') || inet_pton(AF_INET, std::string{text}.c_str(), &parsed) != 1) {
    throw UsageError{quoted(text) + " is not an IPv4 address: write one like 192.0.2.1"};
  }
  return Ipv4{ntohl(parsed.s_addr)};
}

std::string to_string(Ipv4 host) {
  const in_addr raw{htonl(std::to_underlying(host))};
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &raw, text.data(), text.size());
}

Address Address::parse(std::string_view text, std::uint16_t default_port) {
  const std::size_t colon = text.find(':');
  Address address{parse_ipv4(text.substr(0, colon)), default_port};
  if (colon != std::string_view::npos) {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, address.port);
    if (error != std::errc{} || stop != end) address.port = 0;
  }
  if (address.port == 0) {
    throw UsageError{quoted(text) + " needs a port from 1 to 65535: write it like 192.0.2.1:7000"};
  }
  return address;
}

std::string to_string(Address address) {
  return to_string(address.host) + ":" + std::to_string(address.port);
}

}  // namespace pollux
