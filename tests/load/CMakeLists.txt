set(rkctl "${PROJECT_SOURCE_DIR}/tools/rkctl")
set(shared_sources runs.c ../rkctl/program.c ../telemetry/stats_fixture.c)

rk_add_test(load-parts
    SOURCES config.c driver.c schedule.c
        "${rkctl}/text.c" "${rkctl}/load/config.c" "${rkctl}/load/driver.c"
        "${rkctl}/load/failure.c" "${rkctl}/load/schedule.c" "${rkctl}/load/settings.c"
        "${rkctl}/load/text_file.c"
    LIBRARIES PkgConfig::JANSSON PkgConfig::INIH)
target_include_directories(load-parts PRIVATE "${rkctl}")
rk_add_actors(load-parts actors.c CPU_ONLY)

rk_add_test(load-command INTERNAL
    SOURCES baseline.c refusals.c reports.c screen.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)

rk_add_test(load-gpu INTERNAL CUDA_ONLY LABELS once long
    SOURCES gpu.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)
