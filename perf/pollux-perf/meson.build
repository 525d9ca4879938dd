perf_ledger_sources = files('ledger.cpp', 'pattern.cpp')

pollux_perf = executable('pollux-perf', perf_ledger_sources,
  'control.cpp', 'interrupt.cpp', 'lane.cpp', 'load.cpp', 'loopback.cpp', 'main.cpp',
  'operations.cpp', 'prompt.cpp', 'report.cpp', 'responder.cpp', 'run.cpp', 'server.cpp',
  include_directories: perf_includes,
  link_with: static_library('options', 'options.cpp', kwargs: command_line),
  dependencies: [pollux_engine, json, spdlog],
  install: true,
)
