subdir('examples')
subdir('pollux')
