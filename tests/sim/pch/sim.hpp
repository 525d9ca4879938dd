// Compiled once for all stories.
#include "tests/sim/story.hpp"
