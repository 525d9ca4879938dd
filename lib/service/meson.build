service = declare_dependency(
  link_with: static_library('service',
    'capture.cpp', 'hang_up.cpp', 'listener.cpp', 'lodging.cpp', 'server.cpp',
    'session.cpp', 'user.cpp',
    include_directories: internal_includes,
    dependencies: [pollux_static, spdlog, threads],
  ),
  include_directories: internal_includes,
  dependencies: [pollux_static, spdlog, threads],
)
