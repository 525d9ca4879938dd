#include "pmd-glue/host/choice.hpp"

#include <rte_pci.h>

#include <algorithm>
#include <array>
#include <utility>

#include <pollux/error.hpp>

#include "base/shell_word.hpp"
#include "pmd-glue/eal_arguments.hpp"
#include "pmd-glue/host/obstacles.hpp"

namespace pollux::pmd::host {
namespace {

[[noreturn]] void refuse_wish(const Wish& wish, const std::string& cause_and_fix) {
  throw Error{"--interface " + shell_word(wish.name) + ": " + cause_and_fix};
}

/// "3B:00.0" is "0000:3b:00.0". What is no PCI address stays as it is.
std::string in_full(const std::string& name) {
  rte_pci_addr address{};
  if (rte_pci_addr_parse(name.c_str(), &address) != 0) return name;
  std::array<char, PCI_PRI_STR_SIZE> text{};
  rte_pci_device_name(&address, text.data(), text.size());
  return text.data();
}

std::string alternatives(const std::vector<Nic>& nics) {
  std::string names;
  for (const Nic& nic : nics) {
    if (nic.access != Access::none) names += (names.empty() ? "" : ", ") + shell_word(nic.name());
  }
  return names.empty() ? "this host has no Ethernet interface, so add one, or use memif"
                       : "give one of " + names;
}

const Nic& find_nic(const std::vector<Nic>& nics, const Wish& wish) {
  const auto nic = std::ranges::find_if(nics, [&, pci = in_full(wish.name)](const Nic& each) {
    return each.name() == wish.name || (!pci.empty() && each.pci == pci);
  });
  if (nic == nics.end()) refuse_wish(wish, "there is no such interface: " + alternatives(nics));
  if (nic->access != Access::none) return *nic;
  if (nic->interface) refuse_wish(wish, "it does not carry Ethernet: " + alternatives(nics));
  refuse_wish(wish,
              "it has no Ethernet interface here, and is not bound to vfio-pci: see what "
              "'pollux doctor' says of it");
}

void check_usable(const Machine& machine, const Nic& nic, const Wish& wish, std::size_t mtu,
                  std::uint64_t memory_bytes) {
  if (const std::vector<Obstacle> all = obstacles_to(machine, nic, memory_bytes); !all.empty())
    refuse_wish(wish, in_one_line(all.front()));
  if (nic.interface) {
    if (const auto why = why_mtu_is_too_large(*nic.interface, mtu)) refuse_wish(wish, *why);
  }
  if (const auto why = why_address_is_taken(machine, wish.address)) throw Error{*why};
}

/// Addresses go to ports in the EAL's order, whatever that of its arguments.
void check_order(const std::vector<Nic>& nics) {
  const auto place = [](const Nic& nic) {
    return std::pair{!nic.is_direct(), nic.is_direct() ? nic.pci : ""};
  };
  for (auto nic = nics.begin(); nic != nics.end(); ++nic) {
    const std::string name = shell_word(nic->name());
    if (std::ranges::count(nics, nic->name(), &Nic::name) > 1)
      throw UsageError{"--interface " + name + " is given twice: give each address its own"};
    if (nic != nics.begin() && place(*nic) < place(nic[-1])) {
      throw UsageError{"the EAL numbers PCI devices first, by their address: put --interface " +
                       name + " and its --address before " + shell_word(nic[-1].name())};
    }
  }
}

void add_ports(EalArguments& arguments, const std::vector<Nic>& nics) {
  const auto direct = std::ranges::find_if(nics, &Nic::is_direct);
  if (direct != nics.end() && arguments.has_any({"--no-pci"})) {
    throw UsageError{"--interface " + shell_word(direct->name()) +
                     " is a PCI device, which the EAL's --no-pci hides: drop --no-pci"};
  }
  // Or the EAL would take every NIC that it has a driver for.
  if (direct == nics.end() && !arguments.has_any({"--no-pci"})) arguments.add({"--no-pci"});
  std::size_t virtual_devices = 0;
  for (const Nic& nic : nics) {
    if (nic.is_direct()) {
      arguments.add({"-a", nic.pci});
    } else {
      arguments.add(
          {"--vdev", "net_af_packet" + std::to_string(virtual_devices++) + ",iface=" + nic.name()});
    }
  }
}

}  // namespace

Choice choose_ports(const Machine& machine, std::span<const Wish> wishes,
                    std::vector<std::string> eal, std::size_t mtu) {
  EalArguments arguments{std::move(eal)};
  if (arguments.has_any({"--vdev", "-a", "--allow", "-b", "--block"})) {
    throw UsageError{
        "--interface chooses the ports, and so do the EAL's --vdev, -a and -b: drop one or the "
        "other"};
  }
  const std::vector<Nic> all = list_nics(machine);
  std::vector<Nic> chosen;
  std::string summary;
  for (const Wish& wish : wishes) {
    const Nic& nic = chosen.emplace_back(find_nic(all, wish));
    check_usable(machine, nic, wish, mtu, arguments.memory_bytes().value_or(kDefaultMemoryBytes));
    summary += shell_word(nic.name()) + " through " + to_text(nic.access) + ", ";
  }
  check_order(chosen);
  add_ports(arguments, chosen);
  summary += "as with the EAL arguments";
  for (const std::string& word : arguments.words()) summary += " " + shell_word(word);
  return {arguments.words(), summary + " --"};
}

}  // namespace pollux::pmd::host
