pmd_glue_sources = files()
