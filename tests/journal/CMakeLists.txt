# With RK_ONLY, these need tests/snapshot too.
rk_add_test(journals INTERNAL EVERY_BACKEND LABELS once
    SOURCES replay.c LIBRARIES ledger-kit DEPENDS ledger-subject)
rk_add_test(journal-files INTERNAL
    SOURCES durability.c files.c holes.c waits.c watched.c LIBRARIES ledger-kit)
file(COPY fixtures DESTINATION "${PROJECT_BINARY_DIR}/tests")
