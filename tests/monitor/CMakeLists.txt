get_filename_component(toolkit_bin "${RK_NVCC_PROGRAM}" DIRECTORY)
find_file(RK_NVML_HEADER nvml.h HINTS "${toolkit_bin}/../include"
    DOC "NVIDIA's nvml.h, against which the tests check rk's own declarations")
add_library(nvml-declarations INTERFACE)
target_include_directories(nvml-declarations INTERFACE "${PROJECT_SOURCE_DIR}/runtime")
set(header_is_recent "")
if(RK_NVML_HEADER)
    file(STRINGS "${RK_NVML_HEADER}" header_is_recent REGEX "nvmlDeviceGetTemperatureV\\(")
endif()
if(header_is_recent)
    target_compile_definitions(nvml-declarations INTERFACE "NVIDIA_HEADER=\"${RK_NVML_HEADER}\"")
else()
    rk_skip_test(monitor-declarations "there is no recent nvml.h to check rk's declarations against")
endif()

function(add_stand_in target folder)
    add_library(${target} SHARED stand_in.c)
    target_link_libraries(${target} PRIVATE nvml-declarations)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE ${ARGN})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME nvidia-ml
        SOVERSION 1
        C_VISIBILITY_PRESET default
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/nvml/${folder}")
endfunction()
add_stand_in(nvml-stand-in whole)
add_stand_in(nvml-old-stand-in old OLD_DRIVER)

rk_add_test(monitor INTERNAL
    SOURCES cpu_readings.c gpu_readings.c schedule.c
    LIBRARIES nvml-declarations
    DEPENDS nvml-stand-in nvml-old-stand-in)

# For the GPU kit. The simulated GPU has no NVML, so it is skipped there.
rk_add_test(monitor-driver SOURCES real_driver.c CUDA_ONLY LABELS once
    ACTORS "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")
