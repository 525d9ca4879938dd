bulk_sources = files('grants.cpp', 'regions.cpp', 'remote_memory.cpp')
