# libFuzzer targets. clang builds them whatever compiles the rest, with sanitizers of their own, so
# the sanitizer builds leave them out.
set(RK_FUZZ_SECONDS 3 CACHE STRING "How long ctest runs each fuzzer")
find_program(RK_CLANG clang)
set(fuzz_flags -std=gnu11 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

if(RK_CLANG AND NOT RK_SANITIZE AND NOT RK_HAS_LIBFUZZER)
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/probe.c" "int LLVMFuzzerTestOneInput() { return 0; }\n")
    execute_process(COMMAND "${RK_CLANG}" ${fuzz_flags} probe.c -o probe
        WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" RESULT_VARIABLE failed ERROR_QUIET)
    if(NOT failed)
        set(RK_HAS_LIBFUZZER ON CACHE INTERNAL "")
    endif()
endif()

# The named files are instrumented, and librk.a supplies whatever else they call. Inputs in
# seeds/NAME/, if there is such a folder, are where the search starts.
function(rk_add_fuzzer name)
    set(target fuzz-${name})
    if(RK_SANITIZE)
        return()
    elseif(NOT RK_HAS_LIBFUZZER)
        rk_skip_test(${target} "this needs clang and its libFuzzer" fuzz)
        return()
    endif()
    set(entry "${CMAKE_CURRENT_SOURCE_DIR}/${name}_fuzz.c")
    set(folders "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include"
        "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}/tests")

    # The project's own compiler checks the entry point, which also shows it to clang-tidy.
    add_library(${target}-checked OBJECT "${entry}")
    target_include_directories(${target}-checked PRIVATE ${folders})

    set(program "${PROJECT_BINARY_DIR}/tests/${target}")
    list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/runtime/")
    list(TRANSFORM folders PREPEND -I)
    add_custom_command(OUTPUT "${program}"
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/tests"
        COMMAND "${RK_CLANG}" ${fuzz_flags} -D_GNU_SOURCE ${folders} "${entry}" ${ARGN}
            $<TARGET_FILE:rk_static> "${RK_NUMA_LIBRARY}" "${RK_URING_LIBRARY}" -o "${program}"
        DEPENDS rk_static ${target}-checked $<TARGET_OBJECTS:${target}-checked>
        COMMENT "Building the fuzzer ${target}" VERBATIM)
    add_custom_target(${target} ALL DEPENDS "${program}")

    # libFuzzer adds what it finds to the first folder.
    set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus/${name}")
    file(MAKE_DIRECTORY "${corpus}")
    if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}")
        list(APPEND corpus "${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}")
    endif()
    math(EXPR timeout "${RK_FUZZ_SECONDS} + 120")
    rk_register_test(${target} LABELS fuzz TIMEOUT ${timeout}
        COMMAND "${program}" -seed=1 -max_total_time=${RK_FUZZ_SECONDS} -timeout=20 -verbosity=0
            -print_final_stats=1 -artifact_prefix=${program}- ${corpus})
endfunction()
