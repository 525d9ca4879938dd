# The congestion tests make the same runs.
experiments = declare_dependency(
  link_with: static_library('experiments', 'experiments.cpp', 'testbed.cpp', 'traffic.cpp',
    dependencies: simulator,
  ),
  dependencies: simulator,
)

executable('simulate',
  'congestion_cases.cpp', 'cost_cases.cpp', 'multicast_cases.cpp', 'plot.cpp',
  'plots.cpp', 'sharing_cases.cpp', 'subscribers.cpp',
  link_with: static_library('main', 'main.cpp',
    kwargs: unhurried + {'dependencies': [cli11, experiments, spdlog]},
  ),
  dependencies: [experiments, spdlog],
)
