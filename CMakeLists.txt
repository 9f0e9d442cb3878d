cmake_minimum_required(VERSION 3.22)

# The public header is the one place that holds the version.
file(STRINGS include/rk/base.h rk_version REGEX "^#define RK_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" rk_version "${rk_version}")
list(JOIN rk_version "." rk_version)
project(rk VERSION ${rk_version} LANGUAGES C
    DESCRIPTION "Actors in a persistent CUDA kernel, or on SIMD workers")

include(tools/cmake/rk_add_actors.cmake)
if(PROJECT_IS_TOP_LEVEL)
    include(tools/cmake/own_build.cmake)
endif()

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
    include(tools/python/libraries.cmake)
endif()

add_subdirectory(runtime)

# A project that embeds rk gets the library alone, so it needs nothing but libnuma and liburing.
if(PROJECT_IS_TOP_LEVEL)
    include(GNUInstallDirs)
    # Within the folder of libraries. The loader does not search there, so only `rkctl sim` finds it.
    set(RK_SIMULATOR_SUBDIR rk/gpusim)

    add_subdirectory(tools/workloads parts/tools/workloads)
    add_subdirectory(tools/safetensors parts/tools/safetensors)
    rk_add_folders(tools/rkctl tools/nats tools/python)
    if(RK_BUILD_EXTRAS)
        enable_testing()
        rk_add_folders(tools/bench examples/*)
        add_subdirectory(tests)
    elseif(RK_NVCC)
        rk_add_folders(tests/gpusim)
    endif()
    include(tools/cmake/install.cmake)
    include(tools/cmake/deb.cmake)
endif()
