engine_sources = files(
  'checked_options.cpp',
  'endings.cpp',
  'endpoint.cpp',
  'endpoint_table.cpp',
  'engine.cpp',
  'inbox.cpp',
  'intake.cpp',
  'member.cpp',
  'placement.cpp',
)
