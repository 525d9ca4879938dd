#include "namespace.hpp"

#include <stdexcept>

namespace pollux::test {

bool Namespace::possible() { return run({"unshare", "--net", "true"}).status == 0; }

Namespace::Namespace() : holder_{{"unshare", "--net", "sh", "-c", "echo inside; exec cat"}} {
  // Until then its id names the namespace that the tests run in.
  holder_.await("inside");
}

Command Namespace::enter(const Command& program) const {
  Command command{"nsenter", "--net", "--target", id()};
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

std::string Namespace::must_run(std::string_view command) const { return must_run(command, {}); }

std::string Namespace::must_run(std::string_view command, std::string_view input) const {
  Process process{enter() + command};
  if (!input.empty()) process.type(input);
  const Ending ending = process.finish();
  if (ending.status != 0) {
    throw std::runtime_error{std::string{command} + "\n" + std::string{input} + ending.errors};
  }
  return ending.output;
}

}  // namespace pollux::test
