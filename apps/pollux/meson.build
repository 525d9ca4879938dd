# What needs no node, and so has unit tests.
cast_parts = declare_dependency(
  link_with: static_library('cast-parts',
    'console.cpp', 'cast/destination.cpp', 'cast/file.cpp', 'cast/format.cpp', 'cast/progress.cpp',
    'cast/roster.cpp', 'cast/source.cpp',
    dependencies: [pollux, fmt, xxhash],
  ),
  include_directories: '.',
  dependencies: [pollux, fmt],
)

pollux_tool = executable('pollux',
  'main.cpp', 'interrupt.cpp', 'cast/command.cpp', 'cast/receive.cpp', 'cast/send.cpp',
  dependencies: [pollux_engine, cast_parts, cli11, threads],
  install: true,
)
