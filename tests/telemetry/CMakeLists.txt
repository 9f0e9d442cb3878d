rk_add_test(telemetry-tests INTERNAL
    SOURCES arithmetic.c stats_damage.c stats_figures.c stats_fixture.c stats_ownership.c)
