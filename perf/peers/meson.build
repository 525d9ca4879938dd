# Only `config/bootstrap --peers` installs it.
zeromq = dependency('libzmq', required: false, disabler: true, include_type: 'system')

executable('pollux-peer', 'main.cpp',
  include_directories: perf_includes,
  dependencies: [cli11, json, zeromq],
  override_options: ['optimization=' + (sanitized ? '0' : '1')],
)
