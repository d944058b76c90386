# The folders that programs link: no elfutils, Zydis, zstd or Abseil.
hodo_component(base USES ${HODO_FMT} nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(base/core/version.cpp PROPERTIES COMPILE_DEFINITIONS HODO_VERSION="${PROJECT_VERSION}")

hodo_component(kernel USES hodo_base)

hodo_component(events USES hodo_base ${CMAKE_DL_LIBS})
file(GLOB event_tables CONFIGURE_DEPENDS events/tables/*.txt)
hodo_embed(hodo_events event_tables ${event_tables})

hodo_component(metrics USES hodo_events)
file(GLOB group_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/groups/*.txt)
hodo_embed(hodo_metrics groups ${group_files})
install(FILES ${group_files} DESTINATION ${CMAKE_INSTALL_DATADIR}/hodo/groups)

hodo_component(results USES hodo_metrics)

hodo_component(counting USES hodo_kernel hodo_events hodo_metrics hodo_results)

hodo_component(regions USES hodo_counting)

hodo_component(perfdata_write FOLDER perfdata/write USES hodo_base)

hodo_component(sampling USES hodo_kernel hodo_events hodo_perfdata_write)

# Raise this when a built program would misread the libraries: a function goes, or a structure changes other than as
# <hodo/error.h> allows. It is the whole of the files' version, so that installing never overwrites an older library.
set(abi_version 1)

set(runtime_objects base kernel events metrics results counting regions perfdata_write sampling)
list(TRANSFORM runtime_objects REPLACE "(.+)" "$<TARGET_OBJECTS:hodo_\\1>")
add_library(libhodo ${HODO_LIBRARY_TYPE} ${runtime_objects})
add_library(hodo::hodo ALIAS libhodo)
set_target_properties(libhodo PROPERTIES OUTPUT_NAME hodo EXPORT_NAME hodo LINKER_LANGUAGE CXX
                      SOVERSION ${abi_version})
target_include_directories(libhodo INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(libhodo PRIVATE ${HODO_FMT} Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(libhodo INTERFACE cxx_std_20)
# Threads and exit handlers may call into it at any time, so dlclose() must not unload it.
target_link_options(libhodo PRIVATE LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete LINKER:-z,now)

if(NOT HODO_STATIC)
  add_library(libhodo_static STATIC ${runtime_objects})
  add_library(hodo::static ALIAS libhodo_static)
  set_target_properties(libhodo_static PROPERTIES OUTPUT_NAME hodo EXPORT_NAME static LINKER_LANGUAGE CXX
                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_link_libraries(libhodo_static INTERFACE $<BUILD_INTERFACE:${HODO_FMT}> -lstdc++ -lm -pthread ${CMAKE_DL_LIBS})
  target_include_directories(libhodo_static INTERFACE $<TARGET_PROPERTY:libhodo,INTERFACE_INCLUDE_DIRECTORIES>)
  add_subdirectory(compat)
endif()

if(NOT HODO_BUILD_COMMAND)
  return()
endif()

hodo_component(perfdata EXCEPT write USES hodo_base PkgConfig::absl PkgConfig::zstd PkgConfig::traceevent)

hodo_component(symbols
               USES hodo_base PkgConfig::absl PkgConfig::elfutils PkgConfig::deflate PkgConfig::zstd PkgConfig::lzma
                    ${HODO_IBERTY} ${CMAKE_DL_LIBS})

hodo_component(recorder USES hodo_pt hodo_regions hodo_kernel hodo_events hodo_sampling hodo_perfdata hodo_perfdata_write)
hodo_list_system_calls(hodo_recorder)

hodo_component(probes USES hodo_recorder hodo_symbols)

hodo_component(unwind USES hodo_base PkgConfig::absl)

hodo_component(pt USES hodo_base PkgConfig::absl ${HODO_ZYDIS})

hodo_component(store USES hodo_perfdata)

hodo_component(replay USES hodo_store hodo_symbols hodo_unwind)

hodo_component(trace_summary FOLDER trace/summary USES hodo_store hodo_pt)

hodo_component(trace EXCEPT summary USES hodo_replay hodo_trace_summary)

hodo_component(profile USES hodo_store)

hodo_component(analysis USES hodo_profile hodo_results hodo_trace)

hodo_component(live USES hodo_analysis hodo_recorder)

hodo_component(merge USES hodo_results hodo_profile)

hodo_component(diff USES hodo_profile hodo_results)

hodo_component(sql USES hodo_store hodo_symbols PkgConfig::sqlite ${CMAKE_DL_LIBS})

hodo_component(output USES hodo_sql hodo_trace_summary hodo_symbols hodo_results hodo_counting hodo_merge hodo_diff PkgConfig::deflate)
file(GLOB viewer_files CONFIGURE_DEPENDS output/html/viewer/*.js output/html/viewer/*.css output/html/viewer/*.html)
hodo_embed(hodo_output html ${viewer_files})

hodo_component(cli USES hodo_output hodo_live hodo_probes PkgConfig::curses)

# ncurses defines common words as macros.
set_source_files_properties(cli/screen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The kernel maps code 64 KiB at a time, and the linker keeps the first copy of each template's instance. With these first
# and side by side, a short command maps a tenth less memory.
set(common_objects base kernel perfdata_write perfdata store symbols replay recorder live cli events results counting)
list(TRANSFORM common_objects REPLACE "(.+)" "$<TARGET_OBJECTS:hodo_\\1>")
add_executable(hodo main.cpp ${common_objects})
hodo_target_defaults(hodo)
target_link_libraries(hodo PRIVATE hodo_cli)
hodo_link_as_command(hodo)
