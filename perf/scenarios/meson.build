executable('pollux-scenario', 'main.cpp', 'scenarios.cpp', 'server.cpp',
  include_directories: perf_includes,
  dependencies: [pollux_engine, cli11, fmt],
)
