#include "pmd-glue/vhost_user.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <bit>
#include <cerrno>
#include <filesystem>
#include <string>

#include "base/descriptor.hpp"

namespace pollux::pmd {
namespace {

/// The driver's 256 are less than one flow's window.
constexpr std::size_t kVirtqueueSize = 1024;

void require_socket_path(const Devargs& devargs, const std::string& key) {
  const std::optional<std::string> path = devargs.find(key);
  if (!path) devargs.refuse("it names no socket: add " + key + "=PATH");
  constexpr std::size_t kLongest = sizeof sockaddr_un{}.sun_path - 1;
  if (path->size() > kLongest) {
    devargs.refuse(key + " is too long: keep it to " + std::to_string(kLongest) + " characters");
  }
}

bool is_abandoned_socket(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(path, ignored)) return false;
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  // A listener is not disturbed by a caller of the wrong type, who gets EPROTOTYPE.
  const Descriptor caller{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  return connect(caller.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

/// Neither driver listens where a file is.
void make_way(const Devargs& devargs, const std::string& path) {
  std::error_code ignored;
  if (is_abandoned_socket(path)) std::filesystem::remove(path, ignored);
  if (std::filesystem::exists(path, ignored)) {
    devargs.fail(path + " is in use: end what listens there, or choose another path");
  }
}

}  // namespace

Quirks prepare_virtio_user(Devargs& devargs) {
  devargs.allow_only({"path", "server", "mac", "queues", "queue_size", "iface", "cq", "mrg_rxbuf",
                      "in_order", "packed_vq", "vectorized", "speed"});
  require_socket_path(devargs, "path");
  devargs.allow_one_queue("queues");
  (void)devargs.choice("server", {"0", "1"});
  (void)devargs.mac();
  const std::size_t size = devargs.number("queue_size", {64, 32768}, kVirtqueueSize);
  if (!std::has_single_bit(size)) devargs.refuse("queue_size is no power of two: give one");
  devargs.set("queue_size", std::to_string(size));
  // The other end sees the EAL's memory only, so lent bytes must be copied there.
  return {.software = true, .plain_frames_only = true, .packets_held = 2 * size};
}

void check_virtio_user_path(const Devargs& devargs) {
  const std::string path = devargs.find("path").value_or("");
  if (devargs.find("server") == "1") return make_way(devargs, path);
  if (std::error_code ignored;
      !std::filesystem::exists(path, ignored) || is_abandoned_socket(path)) {
    devargs.fail("nothing listens at " + path + ": start the vhost end first, or add server=1");
  }
}

Quirks prepare_vhost(const Devargs& devargs) {
  // Without tso and the kinds of buffer that go with it, no frame outgrows the MTU.
  devargs.allow_only({"iface", "client", "queues", "iommu-support", "postcopy-support"});
  require_socket_path(devargs, "iface");
  devargs.allow_one_queue("queues");
  (void)devargs.choice("client", {"0", "1"});
  // It copies each frame, chained or not, within the burst.
  return {.software = true, .packets_held = 0};
}

void clear_vhost_path(const Devargs& devargs) {
  if (devargs.find("client") != "1") make_way(devargs, devargs.find("iface").value_or(""));
}

}  // namespace pollux::pmd
