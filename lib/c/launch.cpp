// The calls that need the engine.
#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
extern "C" {

pollux_node* pollux_node_launch(int argc, char* const* argv) {
  return new_handle([&] { return Node::launch(argc, argv); });
}

pollux_node* pollux_node_start(int argc, char* const* argv) {
  return new_handle([&] { return Node::start(argc, argv); });
}

}  // extern "C"
}  // namespace pollux::c
