set(shared_sources program.c ../telemetry/stats_fixture.c)

rk_add_test(rkctl-tests INTERNAL
    SOURCES status_output.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)
