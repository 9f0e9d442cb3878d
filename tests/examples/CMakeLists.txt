pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_library(CSV_LIBRARY csv REQUIRED)

set(helpers harness.c filter_reference.c outliers_reference.c)
set(libraries PkgConfig::SNDFILE "${CSV_LIBRARY}")
set(programs rk-filter rk-outliers rk-adsb rk-infer rk-bars rk-vad)

# Small generated inputs.
rk_add_test(examples-small EVERY_BACKEND TIMEOUT 300 LABELS once
    SOURCES ${helpers} fast_share.c filter_test.c sound_input_test.c outliers_test.c adsb_test.c
        infer_test.c vad_test.c vad_weights.c
    LIBRARIES ${libraries} PkgConfig::JANSSON DEPENDS ${programs} rkctl)

# Most of those are about files and arguments. These are about what the actors compute and on which
# path, and so worth repeating under many schedules.
rk_register_test(examples-results CUDA_ONLY LABELS long TIMEOUT 300
    COMMAND examples-small --jobs 1
        --filter "*/@(matches*|finds*|swaps*|tracks*|one_hot*|keeps_apart*|takes_the_fast*)")

rk_add_test(examples-bars EVERY_BACKEND TIMEOUT 600 LABELS once
    SOURCES harness.c bars_reference.c bars_test.c bars_restart_test.c DEPENDS rk-bars)

# The examples' own code is the same on both back ends, and no sanitizer sees into a kernel.
set_property(TEST examples-small.cuda examples-bars.cuda APPEND PROPERTY LABELS long)

rk_add_test(examples-interrupt EVERY_BACKEND LABELS long once
    SOURCES harness.c interrupt_test.c DEPENDS ${programs})

# Whole recordings and long streams, for which one run is enough.
rk_add_test(examples-large EVERY_BACKEND TIMEOUT 600 LABELS long once
    SOURCES ${helpers} real_data_test.c long_stream_test.c
    LIBRARIES ${libraries} DEPENDS ${programs})

# The trained model. ONNX Runtime is the reference, and comes with the environment for Python.
if(RK_PYTHON AND NOT RK_SANITIZE AND NOT CMAKE_CROSSCOMPILING AND TARGET rk-vad)
    rk_register_test(examples-vad EVERY_BACKEND TIMEOUT 600 LABELS python once
        COMMAND "${CMAKE_COMMAND}" -E env "RK_BUILD_DIR=${PROJECT_BINARY_DIR}" "${RK_PYTHON}" -B
            -m pytest -p no:cacheprovider -q -rs "${CMAKE_CURRENT_SOURCE_DIR}/test_vad.py")
endif()
