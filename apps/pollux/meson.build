# What needs no node, and so has unit tests.
cast_parts = declare_dependency(
  link_with: static_library('cast-parts',
    'console.cpp', 'cast/destination.cpp', 'cast/file.cpp', 'cast/format.cpp', 'cast/progress.cpp',
    'cast/roster.cpp', 'cast/source.cpp',
    dependencies: [pollux_headers, fmt, xxhash],
  ),
  include_directories: '.',
  dependencies: [pollux_headers, fmt],
)

stat_views = declare_dependency(
  link_with: static_library('stat-views', 'stat/json.cpp', 'stat/metrics.cpp', 'stat/table.cpp',
    dependencies: [pollux_headers, fmt, json],
  ),
  include_directories: '.',
  dependencies: [pollux_headers, fmt],
)

doctor = declare_dependency(
  link_with: static_library('doctor', 'doctor/findings.cpp',
    include_directories: internal_includes,
    dependencies: [pollux_engine_static, fmt],
  ),
  include_directories: ['.', internal_includes],
  dependencies: [pollux_engine_static, fmt],
)

pollux_tool = executable('pollux',
  'main.cpp', 'commands.cpp', 'interrupt.cpp', 'ping.cpp', 'stat/command.cpp',
  'capture/command.cpp', 'capture/feed.cpp', 'capture/output.cpp', 'capture/pcapng.cpp',
  'cast/command.cpp', 'cast/receive.cpp', 'cast/send.cpp', 'doctor/command.cpp',
  include_directories: internal_includes,
  dependencies: [pollux_engine_static, cast_parts, doctor, stat_views, cli11, threads],
  install: true,
)
