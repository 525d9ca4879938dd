base_sources = files()
