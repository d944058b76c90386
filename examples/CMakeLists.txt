# Each example is built and run by the tests.
hodo_example(jitter jitter.cpp)
hodo_example(self_sampling self_sampling.c)
