# A project that uses Pollux, installed or as a subproject.
project('echo', 'cpp', default_options: ['cpp_std=c++20'])

foreach program : ['echo_server', 'echo_client']
  executable(program, program + '.cpp', dependencies: dependency('pollux-engine'))
endforeach
