runtime_sources = files('backoff.cpp', 'turn_lock.cpp')
