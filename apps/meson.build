subdir('examples')
subdir('pollux')
subdir('polluxd')
