koine_python_tests()
