random_trials = declare_dependency(
  link_whole: static_library('random-trials',
    files(
      'actor.cpp',
      'area.cpp',
      'groups/crowd.cpp',
      'groups/moves.cpp',
      'groups/participant.cpp',
      'groups/promises.cpp',
      'groups/society.cpp',
      'groups/tenure.cpp',
      'history.cpp',
      'moves.cpp',
      'operations.cpp',
      'promises.cpp',
      'random_test.cpp',
      'trial.cpp',
    ),
    dependencies: [catch2, simulator],
    override_options: ['optimization=1'],
    build_by_default: false,
  ),
  dependencies: simulator,
)

# Part of `sim`, and a program of its own for long runs.
executable('soak', dependencies: [catch2_main, random_trials], build_by_default: false)
