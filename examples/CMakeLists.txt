# Each example is built and run by the tests.
