project('pollux', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: [
    'buildtype=release', 'b_ndebug=if-release', 'warning_level=2',
    # Each target is one unit, so the data path is inlined across files and headers are read once.
    'unity=on', 'unity_size=100',
    # config/package moves what was built for /usr/local to /usr.
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
oldest = {'gcc': '16', 'clang': '22'}.get(cpp.get_id(), '0')
if cpp.version().version_compare('< ' + oldest)
  error('Pollux needs @0@ @1@, and this is @2@; name a newer one in CC and CXX'.format(
    cpp.get_id(), oldest, cpp.version()))
endif

# Debian 12's Meson has no value of cpp_std or c_std for these.
add_project_arguments('-std=c++23', language: 'cpp')
add_project_arguments('-std=c23', language: 'c')
add_project_arguments(
  cpp.get_supported_arguments(
    '-Wshadow', '-Wconversion', '-Wnon-virtual-dtor',
    # Options are given as designated initialisers, which leave most fields at their defaults.
    '-Wno-missing-field-initializers',
    # Lets calls inside a library be inlined and skip the PLT.
    '-fno-semantic-interposition', '-fno-plt',
    # GCC takes what lies behind a fast path's many checks for rare, and would optimise it for size.
    '--param=hot-bb-frequency-fraction=1000000',
    # The engine's unit sees only the rare kinds of link, and GCC would test for each on every call.
    '-fno-devirtualize-speculatively',
  ),
  # DMA mapping and interrupt handles are still called experimental in DPDK 22.11.
  '-DALLOW_EXPERIMENTAL_API',
  language: 'cpp',
)
add_project_arguments('-pedantic', '-Wshadow', '-Wconversion', '-fno-plt', language: 'c')
add_project_link_arguments('-Wl,-Bsymbolic-functions', language: 'cpp')

cli11 = dependency('CLI11', include_type: 'system')
libdpdk = dependency('libdpdk', include_type: 'system')
# Only its own library tells which link a bond is using.
dpdk = declare_dependency(dependencies: [
  libdpdk, cpp.find_library('rte_net_bond', dirs: libdpdk.get_variable('libdir')),
])
sodium = dependency('libsodium')
spdlog = dependency('spdlog', include_type: 'system')
threads = dependency('threads')

# For code that reads options, which takes three times as long to compile with full optimisation.
sanitized = get_option('b_sanitize') != 'none'
unhurried = {'override_options': ['optimization=' + (sanitized ? '0' : 'g')]}

public_includes = include_directories('lib/include')
internal_includes = include_directories('.', 'lib', 'lib/include')

subdir('pmd-glue')
subdir('lib')

# Another project wants only the libraries.
if meson.is_subproject()
  subdir_done()
endif

fmt = dependency('fmt', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
libfabric = dependency('libfabric', include_type: 'system')
# Only for tests and measurements: `config/bootstrap --ci` and `--peers` install it.
open_mpi = dependency('ompi-c', required: false, include_type: 'system')
mpi = declare_dependency(dependencies: open_mpi, compile_args: '-DOMPI_SKIP_MPICXX')
toml = dependency('tomlplusplus', include_type: 'system')
xxhash = dependency('libxxhash')

subdir('lib/fabric')
subdir('lib/service')
# Programs in perf/ use the simulator too.
subdir('tests/support')
subdir('tests/sim/model')
subdir('apps')
subdir('perf')
subdir('config')
if get_option('tests')
  subdir('tests')
endif
