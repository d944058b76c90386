# PAPI's and LIKWID's interfaces: together as libhodo-compat, and each under its own library's name in lib/hodo.
set(headers ${PROJECT_SOURCE_DIR}/include/hodo-compat)
set(made ${PROJECT_BINARY_DIR}/include)

# The presets' names, and Fortran's three headers, come from the C headers.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers}/papi.h ${headers}/papiStdEventDefs.h)
file(STRINGS ${headers}/papi.h numbers REGEX "^#define PAPIF?_[A-Z][A-Z0-9_]* [(]?-?[0-9][0-9a-fA-Fx]*[)]?$")
file(STRINGS ${headers}/papiStdEventDefs.h presets REGEX "PAPI_PRESET_MASK [+]|PAPI_MAX_PRESET_EVENTS")
foreach(line IN LISTS numbers presets)
  string(REGEX MATCH "^#define ([A-Z0-9_]+) (.*)" line "${line}")
  set(name ${CMAKE_MATCH_1})
  string(REPLACE PAPI_PRESET_MASK 0x80000000 value ${CMAKE_MATCH_2})
  if(line MATCHES PAPI_PRESET_MASK)
    string(APPEND preset_names "\"${name}\",\n")
  endif()
  math(EXPR value "(${value}) << 32 >> 32")
  string(REPLACE -2147483648 "(-2147483647-1)" value ${value})
  string(APPEND fpapi "#define ${name} ${value}\n")
  string(APPEND f77papi "      INTEGER ${name}\n      PARAMETER (${name}=${value})\n")
  string(APPEND f90papi "      INTEGER, PARAMETER :: ${name} = ${value}\n")
endforeach()
foreach(name fpapi f77papi f90papi)
  file(CONFIGURE OUTPUT ${made}/hodo-compat/${name}.h CONTENT "${${name}}")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/papi_presets.inc CONTENT "${preset_names}")

find_program(HODO_FORTRAN gfortran)
if(HODO_FORTRAN)
  foreach(module hodo hodo-compat/likwid)
    cmake_path(GET module PARENT_PATH folder)
    set(source ${PROJECT_SOURCE_DIR}/include/${module}.f90)
    add_custom_command(OUTPUT ${made}/${module}.mod DEPENDS ${source}
                       COMMAND ${HODO_FORTRAN} -fsyntax-only -J ${made}/${folder} ${source})
    list(APPEND modules ${made}/${module}.mod)
  endforeach()
  add_custom_target(fortran_modules ALL DEPENDS ${modules})
endif()

hodo_component(compat_machine FOLDER machine USES hodo_events hodo_kernel)
hodo_component(papi USES hodo_compat_machine)
target_include_directories(hodo_papi PRIVATE ${PROJECT_BINARY_DIR}/generated)
hodo_component(likwid USES hodo_compat_machine hodo_results)

# hodo_stand_in(TARGET NAME VERSION SOURCE...). Each has a private copy of the stateless folders that it uses, and
# leaves the counting to libhodo.
function(hodo_stand_in target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} LINKER_LANGUAGE CXX
                        INSTALL_RPATH "$ORIGIN:$ORIGIN/..")
  target_link_libraries(${target} PUBLIC libhodo PRIVATE hodo_compat_machine hodo_results)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed
                                        LINKER:-z,nodelete LINKER:-z,now)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${headers};${made}/hodo-compat>"
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/hodo-compat>)
  target_compile_definitions(${target} INTERFACE LIKWID_PERFMON)
endfunction()

# Apart from libhodo, so that a program can use that beside the real PAPI or LIKWID.
hodo_stand_in(hodo_compat hodo-compat ${abi_version} $<TARGET_OBJECTS:hodo_papi> $<TARGET_OBJECTS:hodo_likwid>)
add_library(hodo::compat ALIAS hodo_compat)
set_target_properties(hodo_compat PROPERTIES EXPORT_NAME compat)

hodo_stand_in(libpapi papi 7.0 $<TARGET_OBJECTS:hodo_papi> papi_defaults.cpp)
hodo_stand_in(liblikwid likwid 5.2 $<TARGET_OBJECTS:hodo_likwid>)
set_target_properties(libpapi liblikwid PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hodo)
