if(CMAKE_CROSSCOMPILING)
  add_subdirectory(emulated)
  return()
endif()

find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(hodo_test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
hodo_target_defaults(hodo_test_support)
target_include_directories(hodo_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Test code is compiled unoptimised, which halves its build time.
target_compile_options(hodo_test_support PUBLIC -O0 -fPIC)
target_link_libraries(hodo_test_support PUBLIC hodo_base GTest::gtest ${CMAKE_DL_LIBS})
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "HODO_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";HODO_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

add_custom_target(tests)

# hodo_test(FOLDER [APART] [USES target...] [RUNS target...]): FOLDER_test, from tests/FOLDER/*.cpp. It links what it USES, and
# the programs that it RUNS are built first. One that is APART is built and run only by a script of its own.
function(hodo_test folder)
  cmake_parse_arguments(arg "APART" "" "USES;RUNS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_test EXCLUDE_FROM_ALL ${sources})
  hodo_target_defaults(${folder}_test)
  hodo_precompile(${folder}_test test <gtest/gtest.h> <nlohmann/json.hpp>)
  target_link_libraries(${folder}_test PRIVATE hodo_test_support ${arg_USES})
  add_dependencies(${folder}_test hodo_test_support ${arg_RUNS})
  if(arg_APART)
    return()
  endif()
  add_dependencies(tests ${folder}_test)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 900)
endfunction()

# hodo_test_program(NAME SOURCE...): a workload for tests to measure; `built_program("NAME")` gives its path.
function(hodo_test_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  hodo_target_defaults(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE -O2 -g -fno-omit-frame-pointer -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()

hodo_test(base)

hodo_test(kernel USES hodo_kernel)

hodo_test(events USES hodo_events)

hodo_test(metrics USES hodo_metrics)

hodo_test(results USES hodo_results)

hodo_test(counting USES hodo_counting)

hodo_test(regions USES hodo_regions)
add_executable(regions_race EXCLUDE_FROM_ALL threads/regions_race.cpp)
hodo_target_defaults(regions_race)
target_link_libraries(regions_race PRIVATE hodo_regions)

hodo_test(sampling USES hodo_sampling RUNS jitter self_sampling)

add_executable(c_caller EXCLUDE_FROM_ALL c_api/programs/c_caller.c)
hodo_target_defaults(c_caller)
set_target_properties(c_caller PROPERTIES C_STANDARD 99)
target_link_libraries(c_caller PRIVATE hodo::hodo Threads::Threads)
hodo_test(c_api RUNS c_caller)

add_test(NAME check_skips COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/check_skips_test)

if(NOT HODO_BUILD_COMMAND)
  return()
endif()

hodo_test_program(counted_workload stat/programs/counted_workload.cpp)
hodo_test(stat USES hodo_counting RUNS hodo counted_workload counters)
hodo_test(merge USES hodo_merge RUNS hodo counted_workload packet_pipeline)

hodo_test(perfdata USES hodo_perfdata hodo_perfdata_write)

hodo_test(symbols USES hodo_symbols)

hodo_test_program(sampled_workload recorder/programs/sampled_workload.cpp)
target_link_options(sampled_workload PRIVATE -no-pie)
hodo_test_program(traced_loop recorder/programs/traced_loop.cpp)
target_link_options(traced_loop PRIVATE -no-pie LINKER:--section-start=.traced=0x10000000)
add_library(simulated_pt_driver MODULE EXCLUDE_FROM_ALL recorder/programs/simulated_pt_driver.cpp)
hodo_target_defaults(simulated_pt_driver)
target_compile_options(simulated_pt_driver PRIVATE -fno-sanitize=all -fvisibility=default)
target_link_options(simulated_pt_driver PRIVATE -fno-sanitize=all)
set_target_properties(simulated_pt_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_executable(marked_stalls EXCLUDE_FROM_ALL waits/programs/marked_stalls.cpp)
hodo_target_defaults(marked_stalls)
target_link_libraries(marked_stalls PRIVATE hodo::hodo)
hodo_test(recorder USES hodo_recorder hodo_replay RUNS hodo marked_stalls traced_loop simulated_pt_driver sampled_workload)

hodo_test(unwind USES hodo_unwind)

hodo_test(pt USES hodo_trace ipt)

hodo_test(replay USES hodo_trace hodo_perfdata_write)

# A simulated machine that writes Intel PT recordings.
file(GLOB toy_sources CONFIGURE_DEPENDS toy/*.cpp)
add_library(hodo_toy STATIC EXCLUDE_FROM_ALL ${toy_sources})
hodo_target_defaults(hodo_toy)
hodo_precompile(hodo_toy test)
target_link_libraries(hodo_toy PUBLIC hodo_test_support hodo_trace ipt)

hodo_test(itrace USES hodo_toy RUNS hodo)

hodo_test(stream USES hodo_toy hodo_perfdata_write RUNS hodo packet_pipeline short_lives)

hodo_test(profile USES hodo_live)

hodo_test(diff USES hodo_diff)

hodo_test(output USES hodo_output RUNS hodo stalling_server packet_pipeline)

hodo_test(explore RUNS hodo stalling_server packet_pipeline)

hodo_test_program(nonlocal_exits cli/programs/nonlocal_exits.cpp)
hodo_test_program(coroutine cli/programs/coroutine.cpp)
# End to end, through the hodo command.
hodo_test_program(deep_stacks cli/programs/deep_stacks.cpp)
target_compile_options(deep_stacks PRIVATE -fomit-frame-pointer)
hodo_test_program(faulting_calls cli/programs/faulting_calls.cpp)
hodo_test_program(crowd cli/programs/crowd.cpp)
target_link_options(crowd PRIVATE -no-pie)
hodo_test_program(short_lives cli/programs/short_lives.cpp)
hodo_test(cli RUNS hodo short_lives nonlocal_exits coroutine deep_stacks faulting_calls crowd live_control marked_stalls)

hodo_test_program(probed_calls waits/programs/probed_calls.cpp)
hodo_test_program(restless_threads waits/programs/restless_threads.cpp)
hodo_test(waits RUNS hodo stalling_server probed_calls restless_threads marked_stalls)

add_subdirectory(marked)
hodo_test(marked RUNS hodo regions_workload regions_disabled likwid_marked likwid_groups papi_marked papi_event_sets packet_pipeline
                      papi_sampling likwid_calls libpapi liblikwid
                      openmp_triad live_control)

# For scripts/test-simulated.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  hodo_test_program(simulated_workload simulated/programs/simulated_workload.cpp)
  hodo_marked_program(simulated_regions simulated/programs/simulated_regions.cpp hodo::hodo Threads::Threads)
  hodo_test(simulated APART USES hodo_regions hodo_sampling RUNS hodo simulated_workload simulated_regions)
endif()
hodo_test(pmu_events APART USES hodo_metrics)

# The longest start first, so that no core idles at the end.
set_tests_properties(cli stream PROPERTIES COST 300)
set_tests_properties(metrics waits PROPERTIES COST 100)

add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/examples_test ${PROJECT_BINARY_DIR})
add_test(NAME references COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/references_test)
add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/layers_test)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test ${PROJECT_BINARY_DIR})
set_tests_properties(docs references layers install PROPERTIES LABELS release-only)

add_subdirectory(fuzz)

# It sets a breakpoint on whole CPUs, which fails while another test's thread has all four.
set_tests_properties(stat PROPERTIES RUN_SERIAL ON)
# It expects the planted lock to be the longest, and another test that closes its tracepoints can hold one of the kernel's.
set_tests_properties(explore PROPERTIES RUN_SERIAL ON)
