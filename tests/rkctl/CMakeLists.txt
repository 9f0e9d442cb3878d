set(shared_sources program.c ../telemetry/stats_fixture.c)

rk_add_test(rkctl-tests INTERNAL
    SOURCES status_output.c snapshot.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)
rk_add_actors(rkctl-tests ../event-time/timer_actors.c CPU_ONLY)
file(COPY ../snapshot/fixtures DESTINATION "${PROJECT_BINARY_DIR}/tests")

add_executable(rkctl-subject subject.c)
set_target_properties(rkctl-subject PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(rkctl-subject PRIVATE rk::rk)
rk_add_actors(rkctl-subject subject_actors.c)

rk_add_test(rkctl-live INTERNAL EVERY_BACKEND LABELS once
    SOURCES status_live.c launch.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl rkctl-subject)

# Events, health and the control socket. No schedule of the GPU changes their outcome.
set(number_actors "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")
rk_add_test(rkctl-control INTERNAL
    SOURCES control.c events.c launch.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl rkctl-subject)
rk_add_actors(rkctl-control "${number_actors}" CPU_ONLY)

rk_add_test(rkctl-transfer INTERNAL
    SOURCES transfer.c launch.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl rkctl-subject)
rk_add_actors(rkctl-transfer transfer_actors.c CPU_ONLY)

rk_add_test(rkctl-move INTERNAL CUDA_ONLY LABELS once
    SOURCES move.c ${shared_sources}
    ACTORS "${number_actors}"
    LIBRARIES PkgConfig::JANSSON
    DEPENDS rkctl)

# Its tests put the simulator on the library path themselves, each with its own faults.
set(programs rkctl)
if(TARGET gpusim)
    list(APPEND programs gpusim)
endif()
rk_add_test(rkctl-doctor INTERNAL TIMEOUT 400 LABELS long-under-thread
    SOURCES doctor.c ${shared_sources}
    LIBRARIES PkgConfig::JANSSON
    DEPENDS ${programs})
set_tests_properties(rkctl-doctor PROPERTIES COST 60) # started early, it overlaps the rest

# Scripts that run rkctl from a shell.
if(RK_SANITIZE OR CMAKE_CROSSCOMPILING)
    return()
endif()

if(TARGET gpusim)
    add_test(NAME rkctl-sim COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/sim" "${PROJECT_BINARY_DIR}")
    set_tests_properties(rkctl-sim PROPERTIES TIMEOUT 120)
else()
    rk_skip_test(rkctl-sim "this build has no simulated GPU, which needs nvcc")
endif()

foreach(part parser manual completion)
    add_test(NAME rkctl-usage.${part}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/usage" "${PROJECT_BINARY_DIR}" ${part})
    set_tests_properties(rkctl-usage.${part} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endforeach()
