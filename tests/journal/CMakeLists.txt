# With RK_ONLY, these need tests/snapshot too.
rk_add_test(journals INTERNAL BOTH_BACKENDS LABELS once
    SOURCES replay.c LIBRARIES ledger-kit DEPENDS ledger-subject)
rk_add_test(journal-files INTERNAL SOURCES files.c waits.c LIBRARIES ledger-kit)
foreach(suite journals journal-files)
    target_compile_definitions(${suite} PRIVATE
        JOURNAL_V1="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/v1.journal")
endforeach()
