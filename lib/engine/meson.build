engine_sources = files(
  'bell.cpp',
  'checked_options.cpp',
  'customs.cpp',
  'endings.cpp',
  'endpoint.cpp',
  'endpoint_table.cpp',
  'engine.cpp',
  'inbox.cpp',
  'intake.cpp',
  'member.cpp',
  'placement.cpp',
  'recorder.cpp',
)
