client_sources = files()
