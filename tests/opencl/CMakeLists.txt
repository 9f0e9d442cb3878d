find_path(RK_OPENCL_INCLUDE_DIR CL/cl_layer.h)
if(NOT RK_OPENCL_INCLUDE_DIR OR NOT TARGET failover-line)
    rk_skip_test(opencl "this needs OpenCL's headers, and tests/failover")
    return()
endif()

add_library(opencl-layer MODULE layer.c)
target_include_directories(opencl-layer PRIVATE "${RK_OPENCL_INCLUDE_DIR}" "${PROJECT_SOURCE_DIR}/runtime")

set(RK_NVCC "") # these modules are for OpenCL alone
rk_add_test(opencl OPENCL_ONLY INTERNAL TIMEOUT 300 LABELS once DEPENDS opencl-layer
    SOURCES devices_test.c failover_test.c language_test.c rig.c
    ACTORS actors.c cuda_actors.c cxx_actors.cpp double_actors.c global_actors.c header_actors.c
    LIBRARIES failover-line)
target_compile_definitions(opencl PRIVATE "LAYER_PATH=\"$<TARGET_FILE:opencl-layer>\"")
target_compile_options(opencl PRIVATE "$<$<COMPILE_LANGUAGE:C>:SHELL:-D AN_OPTION>") # see actors.c

# PoCL's CPU has one address space, and so forgives what a GPU's compiler does not.
add_executable(opencl-translate translate.c)
target_include_directories(opencl-translate PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(opencl-translate PRIVATE rk::rk_static)
get_property(sources GLOBAL PROPERTY "RK_OPENCL_SOURCES_OF_${CMAKE_CURRENT_SOURCE_DIR}/actors.c")
find_program(RK_CLANG clang)
if(RK_CLANG AND NOT CMAKE_CROSSCOMPILING)
    rk_register_test(opencl-targets LABELS long COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_targets"
        "${RK_CLANG}" $<TARGET_FILE:opencl-translate> ${sources})
else()
    rk_skip_test(opencl-targets "this needs clang")
endif()
