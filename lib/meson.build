foreach part : [
  'base', 'channel', 'client', 'c', 'net', 'transport', 'bulk', 'multicast', 'engine', 'runtime',
]
  subdir(part)
endforeach

libpollux = library('pollux', base_sources, channel_sources, client_sources, c_sources,
  include_directories: internal_includes,
  dependencies: threads,
  install: true,
)
pollux = declare_dependency(link_with: libpollux, include_directories: public_includes)

# A unit of its own, since it changes more often than the rest and needs less to compile.
protocol = static_library('protocol',
  net_sources, transport_sources, bulk_sources, multicast_sources, engine_sources,
  include_directories: internal_includes,
  dependencies: [dpdk, sodium],
  cpp_args: cpp.get_supported_arguments(
    # The default stops inlining, wherever it happens to be, once the unit has grown by 40%.
    '--param=inline-unit-growth=200',
  ),
)

libpollux_engine = library('pollux-engine', pmd_glue_sources, runtime_sources, c_launch_sources,
  link_whole: protocol,
  include_directories: internal_includes,
  dependencies: [pollux, cli11, dpdk, sodium, spdlog, threads],
  install: true,
)
pollux_engine = declare_dependency(link_with: libpollux_engine, dependencies: pollux)

# For programs that use <pollux/asio.hpp> with coroutines, which Boost 1.74 misses in clang.
asio_coroutines = declare_dependency(
  compile_args: ['-DBOOST_ASIO_HAS_CO_AWAIT', '-DBOOST_ASIO_HAS_STD_COROUTINE'] +
    # clang 14 cannot assemble a coroutine with this check.
    cpp.get_supported_arguments('-fno-sanitize=function'),
  dependencies: threads,
)

subdir('service')
subdir('fabric')

# For tests and the simulator, which reach below the API.
pollux_internals = declare_dependency(
  include_directories: internal_includes,
  dependencies: [pollux_engine, dpdk, sodium, threads],
)

install_subdir('include/pollux', install_dir: get_option('includedir'))
