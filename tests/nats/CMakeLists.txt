if(NOT TARGET rk_nats)
    rk_skip_test(nats "this build has no rk-nats, which needs libnats-dev")
    return()
endif()

add_library(nats-kit OBJECT server.c traffic.c ../examples/harness.c)
target_include_directories(nats-kit PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(nats-kit PUBLIC rk::nats PkgConfig::NATS PkgConfig::CRITERION)

# The example's processes, killed and restarted.
rk_add_test(nats-processes BOTH_BACKENDS LABELS once
    SOURCES processes.c LIBRARIES nats-kit DEPENDS rk-totals)

# What the library does between the streams and the rings does not depend on the back end.
rk_add_test(nats SOURCES rig.c relay.c recovery.c refusals.c LIBRARIES nats-kit)
rk_add_actors(nats actors.c CPU_ONLY)

# An instrumented library would need its flags in the user's build too.
if(NOT RK_SANITIZE)
    rk_register_test(nats-installed LABELS package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/installed"
        "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}" "${CMAKE_C_COMPILER}")
endif()
