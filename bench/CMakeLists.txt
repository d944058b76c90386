# Programs that the scripts in this folder time.

add_executable(symbolize symbolize.cpp)
hodo_target_defaults(symbolize)
target_link_libraries(symbolize PRIVATE hodo_symbols)
hodo_example(sampled_work sampled_work.cpp)
