if(NOT TARGET rk_nats)
    rk_skip_test(nats "this build has no rk-nats, which needs libnats-dev")
    return()
endif()

add_library(nats-kit OBJECT feed.c server.c streams.c traffic.c ../examples/harness.c)
target_include_directories(nats-kit PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(nats-kit
    PUBLIC rk::nats PkgConfig::NATS PkgConfig::NATS_JSON PkgConfig::CRITERION)

# The example's processes, killed and restarted.
rk_add_test(nats-processes EVERY_BACKEND LABELS once
    SOURCES processes.c LIBRARIES nats-kit DEPENDS rk-totals)

# What the library does between the streams and the rings does not depend on the back end.
add_library(nats-rig OBJECT rig.c relay.c rivals.c)
target_link_libraries(nats-rig PUBLIC nats-kit)
rk_add_test(nats SOURCES event_time.c expiry.c limits.c recovery.c refusals.c released.c
    LIBRARIES nats-kit nats-rig)
rk_add_actors(nats actors.c CPU_ONLY)
# libnats leaves threads running, for which ThreadSanitizer would wait a second after every test.
set_property(TEST nats APPEND PROPERTY ENVIRONMENT_MODIFICATION
    TSAN_OPTIONS=string_prepend:atexit_sleep_ms=0:)

# A cluster takes seconds to start, so it runs only what replicas can change.
rk_add_test_program(nats-cluster cluster.c)
target_link_libraries(nats-cluster PRIVATE nats-kit nats-rig)
rk_add_actors(nats-cluster actors.c CPU_ONLY)
if(TARGET rk-totals)
    add_dependencies(nats-cluster rk-totals)
endif()

# server.h says what `servers` may hold. Tests of a cluster mostly wait, so three run at once.
function(add_nats_run name program servers jobs label)
    rk_register_test(${name} LABELS ${label} COMMAND ${program} --jobs ${jobs} --verbose)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT RK_TEST_NATS=${servers})
endfunction()
add_nats_run(nats.current nats current 1 long-under-thread)
add_nats_run(nats-processes.current nats-processes current 1 long)
add_nats_run(nats-cluster nats-cluster cluster 3 long)
add_nats_run(nats-cluster.current nats-cluster current,cluster 3 long)

# An instrumented library would need its flags in the user's build too.
if(NOT RK_SANITIZE)
    rk_register_test(nats-installed LABELS package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed"
        "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}" "${CMAKE_C_COMPILER}")
endif()
