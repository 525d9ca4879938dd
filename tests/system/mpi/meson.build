mpi_programs = []
if open_mpi.found()
  mpi_programs += executable('mpi-checks', 'checks.cpp', dependencies: mpi, build_by_default: false)
endif
