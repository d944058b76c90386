# Programs with region markers, measured end to end through the hodo command.
function(hodo_marked_program name source)
  add_executable(${name} EXCLUDE_FROM_ALL programs/${source})
  hodo_target_defaults(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

hodo_marked_program(regions_workload regions_workload.cpp hodo::hodo)
hodo_marked_program(regions_disabled disabled.cpp)
target_compile_definitions(regions_disabled PRIVATE HODO_DISABLE)
hodo_marked_program(likwid_marked likwid_marked.c hodo::compat OpenMP::OpenMP_C)
hodo_marked_program(papi_marked papi_marked.c hodo::compat OpenMP::OpenMP_C)
