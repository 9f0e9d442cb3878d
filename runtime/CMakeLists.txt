# librk, shared and static, from one set of objects. It loads the CUDA driver at run time, so it
# needs no part of the toolkit.
find_path(RK_NUMA_INCLUDE_DIR numa.h)
find_library(RK_NUMA_LIBRARY numa)
if(NOT RK_NUMA_INCLUDE_DIR OR NOT RK_NUMA_LIBRARY)
    message(FATAL_ERROR "rk needs libnuma: install libnuma-dev (Debian, Ubuntu) or numactl-devel.")
endif()
find_path(RK_URING_INCLUDE_DIR liburing.h)
find_library(RK_URING_LIBRARY uring)
if(NOT RK_URING_INCLUDE_DIR OR NOT RK_URING_LIBRARY)
    message(FATAL_ERROR "rk needs liburing: install liburing-dev (Debian, Ubuntu) or liburing-devel.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(rk_objects OBJECT ${sources})
set_target_properties(rk_objects PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(rk_objects PRIVATE _GNU_SOURCE RK_NO_INLINE)
# Calls between exported functions may be inlined, as they would be in a program.
target_compile_options(rk_objects PRIVATE -pthread -fno-semantic-interposition)
# A short loop that lies across two cache lines can cost a chain of actors a tenth of its rate.
target_compile_options(rk_objects PRIVATE -falign-loops=64)
# An embedding project that names no build type would otherwise get unoptimised rings.
target_compile_options(rk_objects PRIVATE $<$<CONFIG:>:-O2>)
target_include_directories(rk_objects PRIVATE
    "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}"
    "${RK_NUMA_INCLUDE_DIR}" "${RK_URING_INCLUDE_DIR}")

add_library(rk SHARED $<TARGET_OBJECTS:rk_objects>)
add_library(rk_static STATIC $<TARGET_OBJECTS:rk_objects>)
foreach(library rk rk_static)
    add_library(rk::${library} ALIAS ${library})
    set_target_properties(${library} PROPERTIES OUTPUT_NAME rk)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PRIVATE
        "$<BUILD_INTERFACE:${RK_NUMA_LIBRARY}>$<INSTALL_INTERFACE:numa>"
        "$<BUILD_INTERFACE:${RK_URING_LIBRARY}>$<INSTALL_INTERFACE:uring>" pthread dl m)
endforeach()

set(version_script "${PROJECT_SOURCE_DIR}/tools/cmake/librk.map")
target_link_options(rk PRIVATE "LINKER:--version-script=${version_script}")
set_target_properties(rk PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS "${version_script}")
