# One static program for tools/run-on-emulated-pmu, since each boot costs seconds.
set(HODO_GOOGLETEST_SOURCE /usr/src/googletest/googletest CACHE PATH "GoogleTest's source, to cross-build")
add_library(cross_gtest STATIC ${HODO_GOOGLETEST_SOURCE}/src/gtest-all.cc)
target_include_directories(cross_gtest SYSTEM PUBLIC ${HODO_GOOGLETEST_SOURCE}/include PRIVATE ${HODO_GOOGLETEST_SOURCE})
target_compile_options(cross_gtest PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(emulated_test ${sources})
hodo_target_defaults(emulated_test)
# Optimised, because some tests count the instructions of inline code.
target_compile_options(emulated_test PRIVATE -O1)
target_link_libraries(emulated_test PRIVATE libhodo ${HODO_FMT} cross_gtest)
