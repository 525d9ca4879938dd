pmd_glue_sources = files(
  'eal.cpp',
  'eal_arguments.cpp',
  'eal_log.cpp',
  'packet.cpp',
  'pool.cpp',
  'threads.cpp',
)
