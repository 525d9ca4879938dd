foreach part : [
  'base', 'channel', 'client', 'c', 'net', 'transport', 'bulk', 'multicast', 'engine', 'runtime',
]
  subdir(part)
endforeach

version = meson.project_version().split('.')

# A subproject's default options give way to its parent's, and speed depends on these.
part = {'include_directories': internal_includes, 'override_options': ['unity=on', 'unity_size=100']}

# The default stops inlining, wherever it happens to be, once the unit has grown by 40%.
inlining = cpp.get_supported_arguments('--param=inline-unit-growth=200')

client = static_library('client', base_sources, channel_sources, client_sources, c_sources,
  dependencies: threads,
  cpp_args: inlining,
  kwargs: part,
)

# A unit of its own, since it changes more often than the rest and needs less to compile.
protocol = static_library('protocol',
  net_sources, transport_sources, bulk_sources, multicast_sources, engine_sources,
  dependencies: [dpdk, sodium],
  cpp_args: inlining,
  kwargs: part,
)

settings = static_library('settings', 'runtime/settings.cpp',
  include_directories: internal_includes,
  dependencies: cli11,
  kwargs: unhurried,
)

runtime = static_library('runtime', pmd_glue_sources, runtime_sources, c_launch_sources,
  link_whole: settings,
  dependencies: [dpdk, sodium, spdlog, threads],
  kwargs: part,
)

# libpollux does not export these, so libpollux-engine has a copy. They must keep no static state
# that both libraries need: a thread's back-off is used by one kind of node or by the other.
groundwork = static_library('groundwork', base_sources, channel_sources, kwargs: part)

# Until 1.0 each minor release has its own ABI.
installed = {
  'version': meson.project_version(),
  'soversion': version[0] + '.' + version[1],
  'install': true,
}

client_exports = configure_file(input: 'pollux.map.in', output: 'pollux.map',
  configuration: {'VERSION': meson.project_version()},
)
libpollux = shared_library('pollux',
  link_whole: client,
  link_args: '-Wl,--version-script=' + meson.current_build_dir() / 'pollux.map',
  link_depends: client_exports,
  kwargs: installed,
)

libpollux_engine = shared_library('pollux-engine',
  link_whole: [protocol, runtime, groundwork],
  link_with: libpollux,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'pollux-engine.map',
  link_depends: 'pollux-engine.map',
  kwargs: installed,
)

# For programs that keep to the API.
pollux_headers = declare_dependency(include_directories: public_includes)
pollux = declare_dependency(link_with: libpollux, dependencies: pollux_headers)
pollux_engine = declare_dependency(link_with: libpollux_engine, dependencies: pollux)
meson.override_dependency('pollux', pollux)
meson.override_dependency('pollux-engine', pollux_engine)

# For those that reach below it. A program takes these or the shared libraries, never both.
pollux_static = declare_dependency(link_with: client, include_directories: internal_includes)
pollux_engine_static = declare_dependency(link_with: [runtime, protocol], dependencies: pollux_static)
pollux_internals = declare_dependency(dependencies: [pollux_engine_static, dpdk, sodium, threads])

# For programs that use <pollux/asio.hpp> with coroutines, which Boost 1.74 misses in clang.
asio_coroutines = declare_dependency(
  compile_args: ['-DBOOST_ASIO_HAS_CO_AWAIT', '-DBOOST_ASIO_HAS_STD_COROUTINE'],
  dependencies: threads,
)

install_subdir('include/pollux', install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
pkgconfig.generate(libpollux, description: 'Reliable messages through a polluxd, without DPDK')
pkgconfig.generate(libpollux_engine,
  description: 'Reliable messages on DPDK ports, with engines in the program itself',
  requires: 'pollux = ' + meson.project_version(),
)
