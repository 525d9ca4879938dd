# A unit of its own: its libraries are slow to compile, and it needs nothing of the daemon's.
polluxd_options = static_library('polluxd-options', 'config_file.cpp', 'options.cpp', 'values.cpp',
  include_directories: internal_includes,
  dependencies: [cli11, fmt, toml],
  kwargs: unhurried,
)

polluxd = executable('polluxd', 'main.cpp',
  link_with: polluxd_options,
  dependencies: [pollux_engine_static, service],
  install: true,
)
