set(top "${PROJECT_SOURCE_DIR}/tools/rkctl/top")

add_executable(top-idler idler.c)
set_target_properties(top-idler PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(top-idler PRIVATE rk::rk)
rk_add_actors(top-idler actors.c CPU_ONLY)

rk_add_test(top INTERNAL
    SOURCES reasoning.c made_up.c live.c terminal.c tmux.c
        ../rkctl/program.c ../telemetry/stats_fixture.c
        "${top}/bottleneck.c" "${top}/graph.c" "${top}/layout.c" "${top}/../text.c"
    LIBRARIES PkgConfig::JANSSON m
    DEPENDS rkctl top-idler)
target_include_directories(top PRIVATE "${top}/..")
if(TARGET nvml-stand-in)
    add_dependencies(top nvml-stand-in)
endif()
rk_add_actors(top actors.c CPU_ONLY)
