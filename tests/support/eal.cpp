#include "tests/support/eal.hpp"

namespace pollux::test {

pmd::Eal& start_eal() {
  static pmd::Eal eal{{"--no-huge", "--no-shconf", "--no-pci", "--no-telemetry", "-m", "512"}};
  return eal;
}

}  // namespace pollux::test
