if open_mpi.found()
  executable('pollux-mpi-ping', 'main.cpp',
    include_directories: perf_includes,
    dependencies: [cli11, json, mpi],
    override_options: ['optimization=' + (sanitized ? '0' : '1')],
  )
endif
