option(HODO_FUZZ "Link the fuzz targets with libFuzzer; otherwise they only replay their seeds" OFF)
add_custom_target(fuzzers)

add_library(hodo_fuzz_replay STATIC EXCLUDE_FROM_ALL replay_seeds.cpp)
hodo_target_defaults(hodo_fuzz_replay)
target_link_libraries(hodo_fuzz_replay PUBLIC hodo_base)

# hodo_fuzzer(NAME COMPONENT): NAME_fuzz, from NAME_fuzz.cpp. Its inputs in seeds/NAME are replayed as a test.
function(hodo_fuzzer name component)
  add_executable(${name}_fuzz EXCLUDE_FROM_ALL ${name}_fuzz.cpp)
  hodo_target_defaults(${name}_fuzz)
  target_link_libraries(${name}_fuzz PRIVATE ${component})
  add_dependencies(fuzzers ${name}_fuzz)
  if(HODO_FUZZ)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${name}_fuzz PRIVATE -O0 -fPIC)
    target_link_libraries(${name}_fuzz PRIVATE hodo_fuzz_replay)
    add_dependencies(tests ${name}_fuzz)
    add_test(NAME fuzz_${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endfunction()


hodo_fuzzer(event_list hodo_events)
hodo_fuzzer(event_tables hodo_events)
hodo_fuzzer(group_file hodo_metrics)
hodo_fuzzer(regions hodo_regions)
hodo_fuzzer(elf hodo_symbols)
hodo_fuzzer(symbol_files hodo_symbols)
hodo_fuzzer(perfdata hodo_output)
hodo_fuzzer(unwind hodo_unwind)

hodo_fuzzer(stat_result hodo_merge)
