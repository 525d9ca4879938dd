runtime_sources = files()
