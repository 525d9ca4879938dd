# The top, and never this folder: perf/compare would hide the standard header of that name.
perf_includes = include_directories('..')

command_line = unhurried + {
  'include_directories': perf_includes,
  'dependencies': [cli11, json, pollux_headers, spdlog],
}

subdir('floor')
subdir('interfaces')
subdir('mpi')
subdir('peers')
subdir('pollux-perf')
subdir('simulate')
subdir('idle')
subdir('scenarios')
