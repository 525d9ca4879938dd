# A project that uses Pollux, installed or as a subproject.
project('echo', 'cpp')

foreach program : ['echo_server', 'echo_client']
  executable(program, program + '.cpp', dependencies: dependency('pollux-engine'))
endforeach
