# These handlers are for SIMD workers only, so they get no GPU code.
rk_add_test(checks
    SOURCES findings_test.c in_hand_test.c unit_call_test.c mistaken_actors.c sound_actors.c
        unoptimised_actors.c)
set_source_files_properties(mistaken_actors.c sound_actors.c in_hand_test.c
    PROPERTIES COMPILE_OPTIONS "${RK_ACTOR_FLAGS}")
set_source_files_properties(unoptimised_actors.c PROPERTIES COMPILE_OPTIONS "-O0;-fopenmp-simd")
