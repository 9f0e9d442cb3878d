set(number_actors "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")

add_executable(gpu-subject subject.c)
set_target_properties(gpu-subject PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(gpu-subject PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(gpu-subject PRIVATE rk::rk)
rk_add_actors(gpu-subject "${number_actors}")
if(RK_SANITIZE STREQUAL "thread")
    target_compile_definitions(gpu-subject PRIVATE THREADS_FORBIDDEN_AFTER_FORK)
endif()

# INTERNAL for librk's declarations of the driver, with which the tests make CUDA calls of their own.
rk_add_test(gpu CUDA_ONLY INTERNAL TIMEOUT 300 DEPENDS gpu-subject
    SOURCES buffers_test.c neighbours_test.c processes_test.c program.c
        residency_test.c
    ACTORS buffer_actors.c "${number_actors}")

rk_add_test(bus SOURCES bus_test.c ACTORS bus_actors.c CUDA_ONLY INTERNAL LABELS long)
rk_add_test(bus-crowded SOURCES bus_test.c ACTORS bus_actors.c CUDA_ONLY INTERNAL TIMEOUT 600
    LABELS long once)
target_compile_definitions(bus-crowded PRIVATE IDLE_ACTORS=1000)

include(kernels.cmake)
