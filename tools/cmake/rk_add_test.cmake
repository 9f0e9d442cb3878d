# Test programs and their ctest entries; docs/developing.md describes the arguments.
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# criterion_git.c says why. It takes the name of the libgit2 that Criterion needs, if it needs one.
add_library(criterion-lean INTERFACE)
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p ${CRITERION_LINK_LIBRARIES}
    OUTPUT_VARIABLE criterion_headers ERROR_QUIET)
if(criterion_headers MATCHES "NEEDED +libgit2\\.so\\.([0-9.]+)")
    add_library(criterion-git SHARED "${CMAKE_CURRENT_LIST_DIR}/criterion_git.c")
    set_target_properties(criterion-git PROPERTIES OUTPUT_NAME git2 SOVERSION ${CMAKE_MATCH_1})
    target_compile_definitions(criterion-git PRIVATE
        "REAL_LIBGIT2=\"${CRITERION_LIBDIR}/libgit2.so.${CMAKE_MATCH_1}\"")
    target_link_libraries(criterion-git PRIVATE dl)
    target_compile_options(criterion-git PRIVATE -fno-sanitize=all)
    target_link_options(criterion-git PRIVATE -fno-sanitize=all)
    target_link_libraries(criterion-lean INTERFACE
        -Wl,--push-state,--no-as-needed criterion-git -Wl,--pop-state)
endif()

# Only the tests of OpenCL see PoCL, as loading it would slow every other runtime's start.
set(RK_POCL_DIR "" CACHE PATH "The folder in which tools/dev has readied PoCL for the tests")
set(RK_POCL_ENVIRONMENT "OCL_ICD_VENDORS=set:${RK_POCL_DIR}/vendors"
    "LD_LIBRARY_PATH=path_list_append:${RK_POCL_DIR}/lib"
    "POCL_CACHE_DIR=set:${RK_POCL_DIR}/cache/pocl" "RK_CACHE_DIR=set:${RK_POCL_DIR}/cache/rk"
    # With these it compiles a module five times as fast.
    POCL_WORK_GROUP_METHOD=set:cbs POCL_WORK_GROUP_SPECIALIZATION=set:0
    # Its compiler gives a thread a signal stack of its own, which ASan would try to unmap.
    ASAN_OPTIONS=string_prepend:use_sigaltstack=0:
    "LSAN_OPTIONS=string_prepend:suppressions=${PROJECT_SOURCE_DIR}/tests/opencl/leaks:")

# Registers a test that ctest reports as skipped, with the reason as its output.
function(rk_skip_test name reason)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "[SKIP] ${name}: ${reason}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIP" LABELS "${ARGN}")
endfunction()

# rk_register_test(name COMMAND ... [EVERY_BACKEND|CUDA_ONLY|OPENCL_ONLY] [TIMEOUT seconds] [LABELS ...])
function(rk_register_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "EVERY_BACKEND;CUDA_ONLY;OPENCL_ONLY" "TIMEOUT" "COMMAND;LABELS")
    if(NOT arg_TIMEOUT)
        set(arg_TIMEOUT 120)
    endif()
    if(RK_SANITIZE OR CMAKE_CROSSCOMPILING)
        math(EXPR arg_TIMEOUT "${arg_TIMEOUT} * 3")
    endif()

    if(arg_CUDA_ONLY)
        set(backends cuda)
    elseif(arg_OPENCL_ONLY)
        set(backends opencl)
    elseif(arg_EVERY_BACKEND)
        set(backends simd cuda opencl opencl-launched)
    else()
        set(backends none)
    endif()

    foreach(backend IN LISTS backends)
        set(test ${name})
        set(labels ${arg_LABELS})
        # Criterion ignores how a test's process ends once the test has passed, which is when leaks
        # and races are reported. So a sanitizer's report fails the test by its text.
        set(failures "(ERROR|WARNING|FATAL): [A-Za-z]+Sanitizer" ": runtime error: ")
        set(environment UBSAN_OPTIONS=string_prepend:print_stacktrace=1:)
        if(RK_TEST_DATA)
            list(APPEND environment "RK_TEST_DATA=set:${RK_TEST_DATA}")
        endif()
        if(NOT backend STREQUAL "none")
            set(test ${name}.${backend})
            list(APPEND labels ${backend})
            string(REGEX REPLACE "-.*" "" kind ${backend})
            list(APPEND environment RK_BACKEND=set:${kind})
        endif()
        set(processors 1)
        if(backend MATCHES "^opencl")
            if(NOT RK_POCL_DIR)
                rk_skip_test(${test} "this build has no PoCL; see docs/developing.md" ${labels})
                continue()
            endif()
            list(APPEND environment ${RK_POCL_ENVIRONMENT} RK_SILENCE_MS=set:60000)
            if(NOT arg_OPENCL_ONLY)
                list(APPEND environment RK_TEST_KEEPS_GPU=set:1)
            endif()
        endif()
        if(backend STREQUAL "opencl")
            set(processors 2) # its kernel polls on a core, and never gives way
        elseif(backend STREQUAL "opencl-launched")
            list(APPEND environment RK_RESIDENCY=set:event-driven)
        endif()
        if(backend STREQUAL "cuda")
            if(NOT TARGET gpusim)
                rk_skip_test(${test} "this build has no simulated GPU, which needs nvcc" ${labels})
                continue()
            endif()
            # A simulated handler on a busy machine is slow enough to pass for a hung GPU.
            list(APPEND environment RK_SILENCE_MS=set:60000
                "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/gpusim")
            if("with-opencl" IN_LIST labels AND RK_POCL_DIR)
                list(APPEND environment ${RK_POCL_ENVIRONMENT} RK_TEST_OPENCL=set:1)
            endif()
            # The suites that run on many schedules never lose the GPU on purpose.
            if(NOT "once" IN_LIST labels)
                list(APPEND environment RK_TEST_KEEPS_GPU=set:1)
                list(APPEND failures "gpusim: error [0-9]")
            endif()
        endif()

        add_test(NAME ${test} COMMAND ${arg_COMMAND})
        set_tests_properties(${test} PROPERTIES
            LABELS "${labels}"
            TIMEOUT ${arg_TIMEOUT}
            PROCESSORS ${processors}
            ENVIRONMENT_MODIFICATION "${environment}"
            FAIL_REGULAR_EXPRESSION "${failures}")
        if(processors GREATER 1) # ctest would leave these to the end, and run each by itself
            set_tests_properties(${test} PROPERTIES COST 1000)
        endif()
    endforeach()
endfunction()

# A Criterion program in tests/, with no ctest entry yet.
function(rk_add_test_program target)
    add_executable(${target} ${ARGN})
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${target} PRIVATE criterion-lean PkgConfig::CRITERION pthread dl m)
    if(RK_SANITIZE STREQUAL "thread")
        target_sources(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/criterion_tsan.c")
    endif()
endfunction()

# rk_add_test(name SOURCES ... [ACTORS ...] [LIBRARIES ...] [DEPENDS ...]
#             [EVERY_BACKEND|CUDA_ONLY|OPENCL_ONLY] [INTERNAL] [TIMEOUT seconds] [LABELS ...])
function(rk_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "EVERY_BACKEND;CUDA_ONLY;OPENCL_ONLY;INTERNAL" "TIMEOUT"
        "SOURCES;ACTORS;LIBRARIES;DEPENDS;LABELS")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "rk_add_test(${name}) does not know '${arg_UNPARSED_ARGUMENTS}'.")
    endif()

    # A suite may be named after the program that it tests, whose target has that name already.
    set(target ${name})
    if(TARGET ${name})
        set(target ${name}-tests)
    endif()
    rk_add_test_program(${target} ${arg_SOURCES})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
    if(arg_INTERNAL)
        target_include_directories(${target} PRIVATE
            "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}")
        target_link_libraries(${target} PRIVATE rk::rk_static)
    else()
        # Its loops only call the library, and Criterion's macros take the optimiser a long time.
        target_compile_options(${target} PRIVATE -Og)
        target_link_libraries(${target} PRIVATE rk::rk)
    endif()
    if(arg_ACTORS)
        rk_add_actors(${target} ${arg_ACTORS})
    endif()

    foreach(choice EVERY_BACKEND CUDA_ONLY OPENCL_ONLY)
        if(arg_${choice})
            set(backends ${choice})
        endif()
    endforeach()
    if(backends AND NOT arg_OPENCL_ONLY AND TARGET gpusim)
        list(APPEND arg_DEPENDS gpusim)
    endif()
    foreach(dependency IN LISTS arg_DEPENDS)
        if(TARGET ${dependency} OR NOT RK_ONLY)
            add_dependencies(${target} ${dependency})
        endif()
    endforeach()

    # One test at a time: most keep two threads busy, and some measure CPU time. Without --verbose,
    # Criterion does not mention a skipped test.
    rk_register_test(${name} ${backends} TIMEOUT ${arg_TIMEOUT} LABELS ${arg_LABELS}
        COMMAND ${target} --jobs 1 --verbose)
endfunction()

# expect_error(cc|nvcc pattern define...): with each define, the file that `broken_source` names gets
# a compile error that matches the pattern.
function(expect_error compiler pattern)
    if(compiler STREQUAL "cc")
        set(command "${CMAKE_C_COMPILER}" -std=c11 -O2 -fopenmp-simd -S)
    else()
        set(command "${RK_NVCC}" -x cu -std=c++17 -arch=compute_75 --ptx)
    endif()
    foreach(rule IN LISTS ARGN)
        set(name rules.${compiler}.${rule})
        if(compiler STREQUAL "nvcc" AND NOT RK_NVCC)
            rk_skip_test(${name} "this build has no nvcc" rules)
            continue()
        endif()
        add_test(NAME ${name} COMMAND ${command} -D${rule} "-I${PROJECT_SOURCE_DIR}/include"
            "${CMAKE_CURRENT_SOURCE_DIR}/${broken_source}" -o ${name}.out)
        set_tests_properties(${name} PROPERTIES LABELS rules ENVIRONMENT LC_ALL=C
            PASS_REGULAR_EXPRESSION "error: [^\n]*(${pattern})")
    endforeach()
endfunction()
