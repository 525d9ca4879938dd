foreach part : ['base', 'channel', 'client', 'net', 'transport', 'bulk', 'engine', 'runtime']
  subdir(part)
endforeach

# The data path is compiled as one unit on each side of the rings, so that it is inlined across files.
as_one_unit = ['unity=on', 'unity_size=100']

libpollux = library('pollux', base_sources, channel_sources, client_sources,
  include_directories: internal_includes,
  override_options: as_one_unit,
  dependencies: threads,
  install: true,
)
pollux = declare_dependency(link_with: libpollux, include_directories: public_includes)

protocol = static_library('protocol', net_sources, transport_sources, bulk_sources, engine_sources,
  include_directories: internal_includes,
  dependencies: [dpdk, sodium],
  # Every mbuf that is taken or freed looks up its thread's cache.
  cpp_args: '-ftls-model=initial-exec',
  override_options: as_one_unit,
)

libpollux_engine = library('pollux-engine', pmd_glue_sources, runtime_sources,
  link_whole: protocol,
  include_directories: internal_includes,
  dependencies: [pollux, cli11, dpdk, sodium, spdlog, threads],
  install: true,
)
pollux_engine = declare_dependency(link_with: libpollux_engine, dependencies: pollux)

# For tests and the simulator, which reach below the API.
pollux_internals = declare_dependency(
  include_directories: internal_includes,
  dependencies: [pollux_engine, dpdk, sodium, threads],
)

install_subdir('include/pollux', install_dir: get_option('includedir'))
