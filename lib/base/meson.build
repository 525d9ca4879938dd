base_sources = files('mapping.cpp')
