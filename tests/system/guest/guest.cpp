#include "guest.hpp"

#include <stdexcept>
#include <string_view>

namespace pollux::test {
namespace {

constexpr std::string_view kCannotBoot = "cannot boot: ";

Command boot_command(Command programs) {
  programs.insert(programs.begin(), BOOT_GUEST);
  return programs;
}

std::string between(const std::string& text, std::string_view first, std::string_view last) {
  const std::size_t start = text.find(first) + first.size();
  return text.substr(start, text.find(last, start) - start);
}

}  // namespace

Guest::Guest(const Command& programs) : machine_{boot_command(programs)} {}

std::optional<std::string> Guest::boot() {
  machine_.wait_until("the guest", [this] {
    return machine_.output().contains("the guest is ready") ||
           machine_.errors().starts_with(kCannotBoot);
  });
  if (!machine_.errors().starts_with(kCannotBoot)) return std::nullopt;
  return between(machine_.errors(), kCannotBoot, "\n");
}

Ending Guest::run(const std::string& line) {
  const std::string number = std::to_string(++lines_);
  const std::string opening = "<" + number + ">";
  const std::string closing = "</" + number + ">";
  machine_.type(line + "\n");
  machine_.await(closing);
  const std::string answer = between(machine_.output(), opening, closing);
  return {std::stoi(between(answer, "<status>", "\n")), between(answer, "", "<errors>"),
          between(answer, "<errors>", "<status>")};
}

void Guest::set_link(bool up) const {
  const std::string switch_console = "\001c";
  machine_.type(switch_console + "set_link first " + (up ? "on\n" : "off\n") + switch_console);
}

std::string Guest::must_run(const std::string& line) {
  const Ending ending = run(line);
  if (ending.status != 0) throw std::runtime_error{line + ": " + ending.output + ending.errors};
  return ending.output;
}

}  // namespace pollux::test
