# The simulated GPU: a stand-in libcuda.so.1 for the tests and for `rkctl sim`.
cmake_minimum_required(VERSION 3.20)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(gpusim C)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  enable_testing()
  find_program(RK_NVCC nvcc REQUIRED)
  file(REAL_PATH "${RK_NVCC}" nvcc_path)
  get_filename_component(nvcc_folder "${nvcc_path}" DIRECTORY)
  find_path(RK_CUDA_INCLUDE_DIR cudaTypedefs.h
    HINTS "${nvcc_folder}/../include" /usr/local/cuda/include REQUIRED)
endif()

# The driver's functions and errors, as lists for driver/lookup.c and driver/errors.c.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(READ "${RK_CUDA_INCLUDE_DIR}/cudaTypedefs.h" header)
string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+\\)" functions "${header}")
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE "^\\*PFN_(.+)_v([0-9]+)\\)$" "DRIVER_FUNCTION(\\1, \\2)\n")
string(JOIN "" functions ${functions})
file(CONFIGURE OUTPUT "${generated}/driver_functions.inc" CONTENT "${functions}")

file(STRINGS "${RK_CUDA_INCLUDE_DIR}/cuda.h" lines REGEX "^ +CUDA_ERROR_[A-Z_]+ += [0-9]+")
set(errors "")
foreach(line IN LISTS lines)
  string(REGEX MATCH "CUDA_ERROR_([A-Z_]+)" name "${line}")
  string(TOLOWER "${CMAKE_MATCH_1}" words)
  string(REPLACE "_" " " words "${words}")
  string(APPEND errors "DRIVER_ERROR(${name}, \"${words}\")\n")
endforeach()
file(CONFIGURE OUTPUT "${generated}/driver_errors.inc" CONTENT "${errors}")

add_library(gpusim SHARED
  arithmetic/comparisons.c arithmetic/conversions.c arithmetic/floats.c arithmetic/formats.c
  arithmetic/integers.c arithmetic/moves.c
  base/map.c base/pages.c base/settings.c base/support.c
  driver/allocations.c driver/contexts.c driver/control.c driver/devices.c driver/engine.c
  driver/entry.c driver/errors.c driver/launches.c driver/lookup.c driver/modules.c
  driver/streams.c driver/transfers.c
  machine/barriers.c machine/collectives.c machine/control.c machine/grids.c machine/library.c
  machine/onset.c machine/polling.c machine/report.c machine/scheduler.c machine/special.c
  machine/warp.c
  memory/accesses.c memory/addresses.c memory/bus.c memory/knowledge.c memory/ordering.c
  memory/ranges.c memory/shadow.c memory/trace.c
  ptx/declarations.c ptx/flow.c ptx/image.c ptx/instruction.c ptx/lexer.c ptx/module.c
  ptx/syntax.c)
set_target_properties(gpusim PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 C_STANDARD 11 C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/gpusim")
target_include_directories(gpusim BEFORE PRIVATE . "${generated}")
target_include_directories(gpusim SYSTEM PRIVATE "${RK_CUDA_INCLUDE_DIR}")
target_compile_definitions(gpusim PRIVATE _GNU_SOURCE)
# No sanitizers: like a real GPU, it shares memory with the program behind their backs.
target_compile_options(gpusim PRIVATE
  -O2 -g -ftree-vectorize -ffp-contract=off -fno-sanitize=all)
target_link_options(gpusim PRIVATE -fno-sanitize=all LINKER:-Bsymbolic LINKER:-z,nodelete
  LINKER:-z,defs)
# An access passes through five files for each lane.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_compile_options(gpusim PRIVATE -flto)
  target_link_options(gpusim PRIVATE -flto -flto-partition=one -ffp-contract=off)
endif()
find_package(Threads REQUIRED)
target_link_libraries(gpusim PRIVATE Threads::Threads m)

if(RK_BUILD_EXTRAS OR CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  add_subdirectory(tests)
endif()
