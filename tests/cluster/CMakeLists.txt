koine_python_tests()
koine_python_test(cluster/faults faults.py 1)
