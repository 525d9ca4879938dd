base_sources = files('backoff.cpp', 'mapping.cpp', 'memory_file.cpp', 'numa.cpp')
