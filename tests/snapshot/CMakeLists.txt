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

rk_add_test(snapshots INTERNAL BOTH_BACKENDS LABELS once
    SOURCES resume.c positions.c graphs.c
    LIBRARIES ledger-kit DEPENDS ledger-subject)
rk_add_test(snapshot-files INTERNAL SOURCES files.c refusals.c LIBRARIES ledger-kit)
