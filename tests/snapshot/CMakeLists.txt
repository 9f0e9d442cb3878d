# tests/journal uses these three as well.
add_library(ledger-pipeline STATIC pipeline.c)
target_include_directories(ledger-pipeline PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ledger-pipeline PUBLIC rk::rk_static)
rk_add_actors(ledger-pipeline actors.c)

add_executable(ledger-subject subject.c)
set_target_properties(ledger-subject PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(ledger-subject PRIVATE ledger-pipeline)

add_library(ledger-kit OBJECT kit.c)
target_link_libraries(ledger-kit PUBLIC ledger-pipeline PkgConfig::CRITERION)

# Beside the programs, so that they also run from the GPU kit.
file(COPY fixtures DESTINATION "${PROJECT_BINARY_DIR}/tests")

rk_add_test(snapshots INTERNAL EVERY_BACKEND LABELS once
    SOURCES resume.c positions.c graphs.c
    LIBRARIES ledger-kit DEPENDS ledger-subject)
rk_add_test(snapshot-files INTERNAL SOURCES files.c refusals.c migration.c LIBRARIES ledger-kit)
rk_add_actors(snapshot-files next_actors.c CPU_ONLY)

add_library(mixer STATIC mixer_job.c)
target_include_directories(mixer PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(mixer PUBLIC rk::rk_static)
rk_add_actors(mixer mixer_actors.c)

add_executable(mixer-subject mixer_subject.c)
set_target_properties(mixer-subject PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(mixer-subject PRIVATE mixer)

pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
rk_add_test(restarts INTERNAL EVERY_BACKEND LABELS once TIMEOUT 300
    SOURCES reshard.c folder.c kills.c large.c
    LIBRARIES ledger-kit mixer PkgConfig::SECCOMP DEPENDS mixer-subject)
target_compile_definitions(restarts PRIVATE IS_SANITIZED=$<BOOL:${RK_SANITIZE}>)
# The host does all of this work, so the sanitizers watch only one back end.
set_property(TEST restarts.cuda APPEND PROPERTY LABELS long)
