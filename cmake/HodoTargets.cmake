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

# hodo_component(NAME [FOLDERS sub...] [USES target...]): the static library hodo_NAME, from the given folders of src/
# (by default NAME alone). It links only what it USES, so the linker enforces the direction of dependencies.
function(hodo_component name)
  cmake_parse_arguments(arg "" "" "FOLDERS;USES" ${ARGN})
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS ${name})
  endif()
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(NOT sources)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    set(sources ${PROJECT_BINARY_DIR}/empty.cpp)
  endif()
  add_library(hodo_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  hodo_target_defaults(hodo_${name})
  set_target_properties(hodo_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(hodo_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_libraries(hodo_${name} PUBLIC ${arg_USES})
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
