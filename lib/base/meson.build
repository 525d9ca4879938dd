base_sources = files('backoff.cpp', 'mapping.cpp')
