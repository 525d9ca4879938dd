#include "doctor/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/shell_word.hpp"
#include "pmd-glue/host/obstacles.hpp"

namespace pollux::tool::doctor {
namespace {

namespace host = pmd::host;
using host::Access;
using host::Machine;
using host::Nic;
using Findings = std::vector<Finding>;

std::string boot_with(const char* file, const std::string& parameters) {
  return fmt::format(
      "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"' | sudo tee /etc/default/grub.d/{}.cfg "
      "&& sudo update-grub  # then reboot",
      parameters, file);
}

bool has_iommu(const Machine& machine) { return !machine.names_in("sys/class/iommu").empty(); }

constexpr auto kNoIommuMode = "sys/module/vfio/parameters/enable_unsafe_noiommu_mode";

bool may_bind(const Machine& machine, const Nic& nic) {
  return nic.spare && !machine.is_container() && !host::kernel_neighbour(machine, nic);
}

Finding about_hugepages(const Machine& machine) {
  if (const auto lack = host::lack_of_hugepages(machine, pmd::kDefaultMemoryBytes))
    return {Verdict::advice, "hugepages", lack->cause, lack->command};
  const Machine::Hugepages pages = machine.hugepages();
  return {Verdict::ok, "hugepages",
          fmt::format("{} free of {}, in pages of {}",
                      host::in_mebibytes(pages.free * pages.page_bytes),
                      host::in_mebibytes(pages.total * pages.page_bytes),
                      host::in_mebibytes(pages.page_bytes))};
}

Finding about_memlock(const Machine& machine, const std::vector<Nic>& nics) {
  const auto lack = host::lack_of_memlock(machine, pmd::kDefaultMemoryBytes);
  if (lack &&
      std::ranges::any_of(nics, [](const Nic& nic) { return nic.is_direct() || nic.spare; }))
    return {Verdict::advice, "memlock", lack->cause, lack->command};
  const std::optional<std::uint64_t> limit = machine.lockable_bytes();
  if (!limit) return {Verdict::ok, "memlock", "no limit"};
  return {Verdict::ok, "memlock",
          host::in_mebibytes(*limit) + (lack ? "; only mlx5 and VFIO need more" : "")};
}

Finding about_iommu(const Machine& machine, const std::vector<Nic>& nics) {
  if (has_iommu(machine)) return {Verdict::ok, "IOMMU", "on"};
  if (machine.first_line(kNoIommuMode) == "Y")
    return {Verdict::ok, "IOMMU", "none; VFIO runs without, so its NICs can write any memory"};
  if (std::ranges::none_of(nics, [&](const Nic& nic) { return may_bind(machine, nic); }))
    return {Verdict::ok, "IOMMU", "none; only VFIO needs one"};
  const auto is_virtual = [](const std::string& line) { return line.contains(" hypervisor"); };
  if (std::ranges::any_of(machine.lines("proc/cpuinfo"), is_virtual)) {
    return {Verdict::advice, "IOMMU",
            "none in this VM; VFIO can run without, and its NICs can then write any memory",
            fmt::format("sudo modprobe vfio && echo 1 | sudo tee /{}", kNoIommuMode)};
  }
  return {Verdict::advice, "IOMMU", "off, and VFIO needs it; turn it on in the firmware too",
          boot_with("iommu", "intel_iommu=on iommu=pt")};
}

Finding about_cores(const Machine& machine) {
  const std::string isolated = machine.first_line("sys/devices/system/cpu/isolated");
  if (!isolated.empty())
    return {Verdict::ok, "cores", isolated + " isolated; name them in the EAL's -l"};
  const std::string online = machine.first_line("sys/devices/system/cpu/online");
  // Such as "0-3,8-11", or "0".
  const std::string last = online.substr(online.find_last_of(",-") + 1);
  constexpr long kFewestToSpareOne = 4;
  if (machine.is_container() || std::strtol(last.c_str(), nullptr, 10) + 1 < kFewestToSpareOne)
    return {Verdict::ok, "cores", "none isolated, and none to spare"};
  return {Verdict::advice, "cores", "none isolated, so other work can interrupt a poller",
          boot_with("isolation", fmt::format("isolcpus={0} nohz_full={0}", last))};
}

std::string describe(const Nic& nic) {
  std::string text = nic.interface && !nic.pci.empty() ? nic.pci + ", " : "";
  if (nic.driver.empty()) {
    text += nic.interface ? "virtual" : "no driver";
  } else {
    text += "driver " + shell_word(nic.driver);
  }
  if (nic.interface) text += ", MTU " + std::to_string(nic.interface->mtu);
  if (nic.carries_default_route) text += ", carries the default route";
  if (nic.access == Access::none) return text + "; no Ethernet interface here";
  return text + "; --interface uses " + host::to_text(nic.access);
}

/// Several NICs may meet one obstacle, which is told once.
void add_once(Findings& findings, const Finding& finding) {
  const auto same = std::ranges::find(findings, finding.text, &Finding::text);
  if (same == findings.end()) return findings.push_back(finding);
  same->verdict = std::max(same->verdict, finding.verdict);
}

void add_nic(Findings& findings, const Machine& machine, const Nic& nic, bool daemon_answers) {
  const std::string name = shell_word(nic.name());
  findings.push_back({Verdict::ok, name, describe(nic)});
  if (may_bind(machine, nic)) {
    findings.push_back(
        {Verdict::advice, name, "the kernel does not use it, and VFIO would bypass the kernel",
         "sudo modprobe vfio-pci && sudo dpdk-devbind.py --bind vfio-pci " + shell_word(nic.pci)});
  }
  if (nic.access == Access::none) return;
  // A port that is down may well have no cable.
  const bool counts = !daemon_answers && nic.is_direct() && (!nic.interface || nic.interface->up);
  const std::vector<host::Obstacle> obstacles = host::obstacles_to(machine, nic);
  for (const auto& [cause, command] : obstacles)
    add_once(findings, {counts ? Verdict::problem : Verdict::advice, name, cause, command});
  if (nic.access == Access::mlx5 && obstacles.empty())
    findings.push_back({Verdict::ok, name, "verbs, rdma-core and DPDK's mlx5 driver are there"});
}

/// Leaves out the loopback, tunnels, and the virtual interfaces that nobody has brought up.
bool is_worth_listing(const Nic& nic) {
  return !nic.interface ||
         (nic.access != Access::none && (nic.interface->up || !nic.driver.empty()));
}

}  // namespace

std::vector<Finding> examine(const Machine& machine, bool daemon_answers) {
  std::vector<Nic> nics = host::list_nics(machine);
  std::erase_if(nics, [](const Nic& nic) { return !is_worth_listing(nic); });
  Findings findings{about_hugepages(machine), about_memlock(machine, nics),
                    about_iommu(machine, nics), about_cores(machine)};
  if (nics.empty()) {
    findings.push_back({Verdict::advice, "NICs", "none, so only memory ports work here",
                        "pollux-perf --loopback"});
  }
  for (const Nic& nic : nics) add_nic(findings, machine, nic, daemon_answers);
  return findings;
}

std::string as_report(const std::vector<Finding>& findings) {
  constexpr std::array kVerdicts{"ok", "advice", "PROBLEM"};
  std::size_t width = 0;
  for (const Finding& finding : findings) width = std::max(width, finding.topic.size());
  std::string report;
  for (const Finding& finding : findings) {
    report += fmt::format("{:8} {:{}}  {}\n", kVerdicts.at(std::to_underlying(finding.verdict)),
                          finding.topic, width, finding.text);
    if (!finding.command.empty())
      report += fmt::format("{:8} {:{}}  $ {}\n", "", "", width, finding.command);
  }
  return report;
}

}  // namespace pollux::tool::doctor
