#pragma once

#include <string>

#include "pmd-glue/host/machine.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::test {

/// A host's /sys, /proc and /dev in a scratch folder. At first it is bare metal with two
/// processors, hugepages, DPDK's usual drivers and no NIC, as root sees it.
class MadeUpHost {
 public:
  MadeUpHost() {
    write("proc/self/limits", "Max locked memory         8388608     8388608     bytes\n");
    write("proc/self/status", "CapEff:\t000001ffffffffff\n");
    write("sys/devices/system/cpu/online", "0-1\n");
    write("drivers/librte_net_af_packet.so.23", "");
    set_hugepages(1024, 1024);
  }

  [[nodiscard]] const pmd::host::Machine& machine() const noexcept { return machine_; }

  void write(const fs::path& file, const std::string& text) const { tree_.file(file, text); }
  void remove(const fs::path& path) const { fs::remove_all(tree_ / path); }
  void link(const fs::path& name, const fs::path& folder) const {
    tree_.folder(name.parent_path());
    fs::create_directory_symlink(tree_.folder(folder), tree_ / name);
  }

  void set_hugepages(unsigned total, unsigned free) const {
    write("proc/meminfo", "HugePages_Total:    " + std::to_string(total) +
                              "\nHugePages_Free: " + std::to_string(free) +
                              "\nHugePages_Rsvd: 0\nHugepagesize: 2048 kB\n");
  }
  void drop_capabilities() const { write("proc/self/status", "CapEff:\t0000000000000000\n"); }
  void add_iommu() const { tree_.folder("sys/class/iommu/dmar0"); }
  void route_by_default(const std::string& interface) const {
    write("proc/self/net/route",
          "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n" +
              interface + "\t00000000\tFE0200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n");
  }

  static fs::path function(const std::string& pci) { return "sys/bus/pci/devices/" + pci; }

  void add_function(const std::string& pci, const std::string& driver,
                    const std::string& kind = "0x020000") const {
    write(function(pci) / "class", kind + "\n");
    if (!driver.empty()) link(function(pci) / "driver", "sys/bus/pci/drivers/" + driver);
  }
  void join_group(const std::string& pci, const std::string& group) const {
    const fs::path folder = "sys/kernel/iommu_groups/" + group;
    link(function(pci) / "iommu_group", folder);
    link(folder / "devices" / pci, function(pci));
  }

  /// The result lasts until the next is added.
  pmd::host::Interface& add_interface(const std::string& name, const fs::path& device = {}) {
    const std::string mac = "02:00:00:00:00:1" + std::to_string(machine_.interfaces.size());
    write("sys/class/net/" + name + "/address", mac + "\n");
    if (!device.empty()) link("sys/class/net/" + name + "/device", device);
    machine_.interfaces.push_back({.name = name, .mac = mac});
    return machine_.interfaces.back();
  }
  pmd::host::Interface& add_nic(const std::string& name, const std::string& pci,
                                const std::string& driver, const std::string& kind = "0x020000") {
    add_function(pci, driver, kind);
    tree_.folder(function(pci) / "net" / name);
    return add_interface(name, function(pci));
  }
  /// With all that it needs.
  pmd::host::Interface& add_connectx(const std::string& name, const std::string& pci) {
    tree_.folder(function(pci) / "infiniband_verbs/uverbs0");
    write("dev/infiniband/uverbs0", "");
    write("etc/libibverbs.d/mlx5.driver", "driver mlx5\n");
    write("drivers/librte_net_mlx5.so.23", "");
    return add_nic(name, pci, "mlx5_core");
  }
  void add_vfio(const std::string& pci, const std::string& group, bool has_iommu = true) const {
    add_function(pci, "vfio-pci");
    join_group(pci, group);
    write("dev/vfio/vfio", "");
    write((has_iommu ? "dev/vfio/" : "dev/vfio/noiommu-") + group, "");
    if (has_iommu) return add_iommu();
    write(function(pci) / "iommu_group/name", "vfio-noiommu\n");
    write("sys/module/vfio/parameters/enable_unsafe_noiommu_mode", "Y\n");
  }

 private:
  Scratch tree_;
  pmd::host::Machine machine_{.root = tree_ / ".", .driver_folder = "drivers"};
};

}  // namespace pollux::test
