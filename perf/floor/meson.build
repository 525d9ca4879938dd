pollux_floor = executable('pollux-floor', 'main.cpp', 'raw_port.cpp', 'roles.cpp',
  interrupt_thread_sources, paged_pool_sources,
  include_directories: perf_includes,
  dependencies: [cli11, dpdk, json],
  install: true,
)
