# Programs that the scripts in this folder time.

add_executable(symbolize symbolize.cpp)
hodo_target_defaults(symbolize)
target_link_libraries(symbolize PRIVATE hodo_symbols)
hodo_link_as_command(symbolize)
hodo_example(sampled_work sampled_work.cpp)

add_executable(marker_cost marker_cost.cpp)
hodo_target_defaults(marker_cost)
target_link_libraries(marker_cost PRIVATE hodo::hodo papi)

# Apart, since Tracy starts threads in any program that links it.
set(tracy ${PROJECT_SOURCE_DIR}/build/tracy)
if(EXISTS ${tracy})
  add_executable(zone_cost marker_cost.cpp)
  hodo_target_defaults(zone_cost)
  target_compile_definitions(zone_cost PRIVATE TRACY_ENABLE)
  target_include_directories(zone_cost SYSTEM PRIVATE ${tracy}/include/tracy)
  target_link_libraries(zone_cost PRIVATE hodo::hodo papi ${tracy}/lib/libTracyClient.so)
  target_link_options(zone_cost PRIVATE LINKER:--allow-shlib-undefined)
endif()

add_executable(gate_workload gate_workload.cpp)
hodo_target_defaults(gate_workload)

add_executable(scan_packets scan_packets.cpp)
hodo_target_defaults(scan_packets)
target_link_libraries(scan_packets PRIVATE hodo_pt)
hodo_example(switching_work switching_work.cpp)
