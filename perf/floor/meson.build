pollux_floor = executable('pollux-floor', 'raw_port.cpp', 'roles.cpp',
  interrupt_thread_sources, paged_pool_sources,
  include_directories: perf_includes,
  link_with: static_library('main', 'main.cpp',
    kwargs: command_line + {'dependencies': [cli11, dpdk, json]},
  ),
  dependencies: [dpdk, json],
  install: true,
)
