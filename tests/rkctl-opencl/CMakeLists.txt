if(NOT TARGET opencl-layer)
    rk_skip_test(rkctl-opencl "this needs the layer of tests/opencl")
    return()
endif()

# The first run after a change waits for PoCL to compile the workloads' module.
rk_add_test(rkctl-opencl OPENCL_ONLY INTERNAL TIMEOUT 300 LABELS once long
    SOURCES doctor.c load.c watch.c
        ../load/runs.c ../rkctl/launch.c ../rkctl/program.c ../telemetry/stats_fixture.c ../top/tmux.c
    LIBRARIES PkgConfig::JANSSON
    DEPENDS opencl-layer rkctl rkctl-subject)
target_compile_definitions(rkctl-opencl PRIVATE "LAYER_PATH=\"$<TARGET_FILE:opencl-layer>\"")
