pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_executable(rk-bench main.c
    harness/child.c harness/contest.c harness/cpus.c harness/fail.c harness/flow.c
    harness/machine.c harness/report.c harness/rig.c harness/trips.c
    cases/round_trip.c cases/throughput.c
    peers/ping_pong.c)
target_include_directories(rk-bench PRIVATE .)
target_link_libraries(rk-bench PRIVATE rk::rk PkgConfig::JANSSON pthread m)
# The peers are mostly headers, so these are their flags too.
target_compile_options(rk-bench PRIVATE -O3)
rk_add_actors(rk-bench actors.c)

# ThreadSanitizer sees neither ck's assembly nor the inside of CAF, and would report races.
if(NOT RK_SANITIZE STREQUAL "thread")
    find_path(RK_CK_INCLUDE ck_ring.h)
    if(RK_CK_INCLUDE)
        target_sources(rk-bench PRIVATE peers/ck.c)
        target_include_directories(rk-bench SYSTEM PRIVATE "${RK_CK_INCLUDE}")
        set_property(SOURCE cases/round_trip.c cases/throughput.c peers/ck.c
            APPEND PROPERTY COMPILE_DEFINITIONS HAVE_CK)
    endif()
endif()

# Deferred, because the test helpers and the simulated GPU are defined after this folder.
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench COMMAND rk-bench --quick)
