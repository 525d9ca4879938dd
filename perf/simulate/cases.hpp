#pragma once

#include <filesystem>

#include "perf/simulate/report.hpp"
#include "perf/simulate/testbed.hpp"

/// Each case starts from the setup that the command line gives.
namespace pollux::simulate {

void one_flow(Setup setup, Report& report);
void incast_100(Setup setup, Report& report);
void incast_1000(Setup setup, Report& report);
void random_loss(Setup setup, Report& report);
void outages(Setup setup, Report& report);
void reordering(Setup setup, Report& report);
void death(Setup setup, Report& report);
void shared_port(Setup setup, Report& report);
/// Cases around those above, without targets.
void neighbours(Setup setup, Report& report);

void chain(Setup setup, Report& report);
void tree(Setup setup, Report& report);
void relay_death(Setup setup, Report& report);

// These measure real memory and real CPU time.
void idle_peers(Setup setup, Report& report);
void modes(Setup setup, Report& report);
void relay_cost(Setup setup, Report& report);

void draw_plots(const Setup& setup, const std::filesystem::path& folder);

}  // namespace pollux::simulate
