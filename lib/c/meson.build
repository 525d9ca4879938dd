c_sources = files(
  'agreement.cpp', 'endpoint.cpp', 'group.cpp', 'memory.cpp', 'names.cpp', 'sender.cpp',
)
c_launch_sources = files('launch.cpp')
