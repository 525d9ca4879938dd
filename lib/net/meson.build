net_sources = files()
