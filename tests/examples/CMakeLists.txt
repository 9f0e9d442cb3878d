pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
find_library(CSV_LIBRARY csv REQUIRED)

set(helpers harness.c filter_reference.c outliers_reference.c)
set(libraries PkgConfig::SNDFILE "${CSV_LIBRARY}")
set(programs rk-filter rk-outliers rk-adsb rk-infer)

# Small generated inputs, cheap enough to repeat under many schedules.
rk_add_test(examples-small BOTH_BACKENDS TIMEOUT 300
    SOURCES ${helpers} filter_test.c outliers_test.c adsb_test.c infer_test.c
    LIBRARIES ${libraries} DEPENDS ${programs})

rk_add_test(examples-interrupt BOTH_BACKENDS LABELS once
    SOURCES harness.c interrupt_test.c DEPENDS ${programs})

# Whole recordings and long streams, for which one run is enough.
rk_add_test(examples-large BOTH_BACKENDS TIMEOUT 600 LABELS long once
    SOURCES ${helpers} real_data_test.c long_stream_test.c
    LIBRARIES ${libraries} DEPENDS ${programs})
