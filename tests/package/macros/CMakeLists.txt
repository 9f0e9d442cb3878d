# Sets a macro in each way that CMake has, most of them after rk_add_actors().
cmake_minimum_required(VERSION 3.22)
project(macros LANGUAGES C)
find_package(rk REQUIRED)

add_library(macros STATIC)
target_link_libraries(macros PRIVATE rk::rk)
rk_add_actors(macros module.c FLAGS -DOF_CALL=1 -DOF_ONE_COMPILER=1 NVCC_FLAGS -DOF_ONE_COMPILER=2)

set(made "${PROJECT_BINARY_DIR}/with space")
file(MAKE_DIRECTORY "${made}")
file(CONFIGURE OUTPUT forced.cl.h CONTENT "#define OF_FORCED_HEADER 1")
file(CONFIGURE OUTPUT template.h CONTENT "#define OF_GENERATED_HEADER 1")
add_custom_target(generate COMMAND sleep 1
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different template.h "${made}/generated.h")
add_dependencies(macros generate)

string(APPEND CMAKE_C_FLAGS " -D OF_LANGUAGE=1 -Wp,-DOF_PREPROCESSOR=1")
string(APPEND CMAKE_C_FLAGS_DEBUG " -DOF_CONFIGURATION=3")
string(APPEND CMAKE_C_FLAGS_RELEASE " -DOF_CONFIGURATION=4")
add_definitions("-include forced.cl.h")
target_compile_definitions(macros PRIVATE REPLACED=0 REMOVED)
set_property(TARGET macros PROPERTY COMPILE_FLAGS "-DOF_TARGET=1 -UREMOVED")
set_property(SOURCE module.c APPEND PROPERTY COMPILE_OPTIONS -UREPLACED -DREPLACED=1)
set_source_files_properties(module.c PROPERTIES
    COMPILE_DEFINITIONS "OF_SOURCE=${OF_SOURCE};TEXT=\"a, b\";LIST=5,6"
    INCLUDE_DIRECTORIES "${made}")

# Characters that mean something to CMake's lists, to the build tool or to a shell.
target_compile_definitions(macros PRIVATE [[DOLLAR='$']] [[QUOTATION='"']] [[SEMICOLON='\;']])
string(APPEND CMAKE_C_FLAGS " \"-DBRACKET='['\" `echo -DOF_SHELL=1`")

set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES ON)
file(CONFIGURE OUTPUT flags CONTENT "-D 'OF_RESPONSE_FILE=(1 + 0)'")
target_compile_options(macros PRIVATE @flags)

# CMake then leaves this folder out of the host's command.
file(CONFIGURE OUTPUT implicit/implicit.h CONTENT "")
list(APPEND CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/implicit")
target_include_directories(macros PRIVATE "${PROJECT_BINARY_DIR}/implicit")

# Only "order.h" finds the first.
file(CONFIGURE OUTPUT "${made}/quoted/order.h" CONTENT "#define QUOTED 1")
file(CONFIGURE OUTPUT "${made}/order.h" CONTENT "#define ANGLED 1")
target_compile_options(macros PRIVATE "-iquote${made}/quoted")

# CMake allows this cycle.
file(CONFIGURE OUTPUT partner.c CONTENT "int partner;")
add_library(partner STATIC "${PROJECT_BINARY_DIR}/partner.c")
target_link_libraries(partner PRIVATE macros)
add_dependencies(macros partner)

# A library may bring a generated header.
add_custom_target(generate-late COMMAND sleep 2
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different template.h "${made}/late.h")
add_library(late INTERFACE)
add_dependencies(late generate-late)
target_link_libraries(macros PRIVATE late)
