# The project's warnings, and access to its private and public headers.
function(hodo_target_defaults target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wno-missing-field-initializers
                                           $<$<BOOL:${HODO_WERROR}>:-Werror>)
  # g++ 12 reports overlaps and overflows inside std::string and std::vector that cannot happen (GCC bug 105329).
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict -Wno-stringop-overflow -Wno-maybe-uninitialized>)
  # In a unity build, g++ takes every source file for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  # clang 19 objects to a call inside libstdc++ 12's own std::stable_sort.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()

# hodo_precompile(TARGET SET HEADER...): with HODO_QUICK, all targets of one SET share those headers, parsed once.
function(hodo_precompile target set)
  if(NOT HODO_QUICK)
    return()
  endif()
  if(NOT TARGET ${set}_headers)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(${set}_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
    set_target_properties(${set}_headers PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
    target_link_libraries(${set}_headers PRIVATE ${HODO_FMT} $<TARGET_NAME_IF_EXISTS:GTest::gtest>)
    target_precompile_headers(${set}_headers PRIVATE ${ARGN}
      <algorithm> <array> <atomic> <chrono> <deque> <filesystem> <functional> <future> <map> <memory> <mutex> <optional>
      <set> <span> <string> <thread> <unordered_map> <vector> <absl/container/flat_hash_map.h> <fmt/format.h>)
  endif()
  target_precompile_headers(${target} REUSE_FROM ${set}_headers)
endfunction()

# hodo_link_as_command(TARGET): for a program that should start quickly and stay small.
function(hodo_link_as_command target)
  target_link_options(${target} PRIVATE LINKER:--gc-sections
                      "$<$<BOOL:${HODO_HAS_STATIC_RUNTIME}>:-static-libstdc++;-static-libgcc>"
                      "$<$<BOOL:${HODO_HAS_PACKED_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>")
endfunction()

# hodo_component(NAME [FOLDER path] [EXCEPT subfolder] [USES target...]): the static library hodo_NAME, from a folder
# of src/ (by default NAME) and those in it.
function(hodo_component name)
  cmake_parse_arguments(arg "" "FOLDER;EXCEPT" "USES" ${ARGN})
  if(NOT arg_FOLDER)
    set(arg_FOLDER ${name})
  endif()
  list(TRANSFORM arg_FOLDER APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDER})
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX /${name}/${arg_EXCEPT}/)
  endif()
  add_library(hodo_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  hodo_target_defaults(hodo_${name})
  hodo_precompile(hodo_${name} source)
  set_target_properties(hodo_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(hodo_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_libraries(hodo_${name} PUBLIC ${arg_USES})
  if(HODO_QUICK)
    set_target_properties(hodo_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endforeach()
  endif()
endfunction()

# hodo_embed(TARGET NAME FILE...): lets TARGET's sources include "embedded/NAME.inc", which holds one initialiser
# `{"file name", "content"},` for each text file.
function(hodo_embed target name)
  set(result ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} content)
    cmake_path(GET file FILENAME file_name)
    string(APPEND text "{\"${file_name}\", R\"embedded(${content})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  file(WRITE ${result}.new "${text}")
  file(COPY_FILE ${result}.new ${result} ONLY_IF_DIFFERENT)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# hodo_example(NAME SOURCE...): a program that uses only the public headers and libhodo.
function(hodo_example name)
  add_executable(${name} ${ARGN})
  hodo_target_defaults(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE -g -fno-omit-frame-pointer)
  target_link_libraries(${name} PRIVATE hodo::hodo Threads::Threads)
endfunction()

# Lets sources include "embedded/system_calls.inc", with one initialiser `{NUMBER, "name"},` for each of this machine's.
function(hodo_list_system_calls target)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
                  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "define __NR_[a-z0-9_]+" names "${macros}")
  list(FILTER names EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
  list(SORT names)
  list(TRANSFORM names REPLACE "define __NR_(.*)" "{__NR_\\1, \"\\1\"},")
  list(JOIN names "\n" text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/system_calls.inc CONTENT "${text}\n")
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
