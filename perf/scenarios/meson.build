executable('pollux-scenario', 'scenarios.cpp', 'server.cpp',
  include_directories: perf_includes,
  link_with: static_library('main', 'main.cpp', kwargs: command_line),
  dependencies: [pollux_engine, fmt],
)
