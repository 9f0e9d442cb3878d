# The timing model of an H200; docs/simulator.md describes it. The sanitizers would slow it down
# many times, and it uses nothing of rk that other suites do not.
if(RK_SANITIZE)
    return()
endif()
if(NOT RK_NVCC OR RK_NVCC_VERSION VERSION_LESS 13.0)
    rk_skip_test(gpu-model "the model runs what nvcc 13 compiles, and this build has none")
    return()
endif()

set(bench "${PROJECT_SOURCE_DIR}/tools/bench")
set(infer "${PROJECT_SOURCE_DIR}/examples/infer")
add_executable(rk-gpu-model main.c cases.c targets.c traffic.c host.c
    script.c clock.c driver.c fail.c
    cubin.c listing.c decode.c
    machine.c integers.c floats.c collectives.c control.c memory.c spaces.c path.c trace.c)
target_include_directories(rk-gpu-model PRIVATE "${bench}" "${infer}")
target_link_libraries(rk-gpu-model PRIVATE rk::rk pthread dl m)
set_property(SOURCE floats.c PROPERTY COMPILE_OPTIONS -frounding-math -ffp-contract=off)

# The program is its own CUDA driver, and gives rk its clock.
target_link_options(rk-gpu-model PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(rk-gpu-model PROPERTIES
    ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# -lineinfo gives traces their source lines, and leaves the machine code as it is shipped.
rk_add_actors(rk-gpu-model "${bench}/modules/actors.c" "${bench}/modules/bulk.c"
    "${bench}/gpu/kernels.c" "${infer}/actors.c" ARCHITECTURES 90 NVCC_FLAGS -lineinfo)

rk_register_test(gpu-model TIMEOUT 300 COMMAND rk-gpu-model --check)
set_property(TEST gpu-model APPEND PROPERTY ENVIRONMENT_MODIFICATION
    "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/nvdisasm/nvidia/cu13/bin")
set_property(TEST gpu-model PROPERTY SKIP_REGULAR_EXPRESSION "cannot run nvdisasm \\(No such file")
