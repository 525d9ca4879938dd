# These need only an endpoint, so the simulator runs them too.
messenger_sources = files(
  'matching.cpp', 'messenger.cpp', 'partners.cpp', 'receives.cpp', 'sends.cpp', 'transfers.cpp',
)

# libfabric skips a provider with an unresolved symbol in silence, and unloads it at exit, when the
# engine's threads may still run.
provider = shared_library('pollux-fi',
  'address_vector.cpp', 'calls.cpp', 'completion_queue.cpp', 'domain.cpp', 'endpoint.cpp',
  'fabric.cpp', 'info.cpp', 'names.cpp', 'provider.cpp',
  messenger_sources,
  cpp_args: ['-DPOLLUX_MAJOR=' + version[0], '-DPOLLUX_MINOR=' + version[1]],
  dependencies: [pollux_engine, libfabric],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'provider.map'],
  link_depends: 'provider.map',
  install: true,
  install_dir: get_option('libdir') / 'libfabric',
)
