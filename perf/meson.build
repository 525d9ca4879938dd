# The top, and never this folder: perf/compare would hide the standard header of that name.
perf_includes = include_directories('..')

subdir('floor')
subdir('interfaces')
subdir('mpi')
subdir('peers')
subdir('pollux-perf')
subdir('simulate')
subdir('idle')
subdir('scenarios')
