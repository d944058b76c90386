# Each example is built and run by the tests.
hodo_example(jitter jitter.cpp)
hodo_example(self_sampling self_sampling.c)
hodo_example(packet_pipeline packet_pipeline.cpp)
hodo_example(live_control live_control.cpp)
hodo_example(openmp_triad openmp_triad.c)
target_link_libraries(openmp_triad PRIVATE OpenMP::OpenMP_C)
hodo_example(counters counters.c)
