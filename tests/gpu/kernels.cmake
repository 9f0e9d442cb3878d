# Runs check_kernels on every shipped module, and on planted mistakes to prove that it bites.
if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
elseif(NOT RK_NVCC)
    rk_skip_test(kernels "this build has no nvcc" kernels)
    return()
endif()

function(check_kernels name source)
    add_test(NAME kernels.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_kernels" "${RK_NVCC}"
        "${source}" "-I${PROJECT_SOURCE_DIR}/include" ${ARGN})
    get_property(fatbins GLOBAL PROPERTY "RK_FATBINS_OF_${source}")
    list(POP_FRONT fatbins shipped)
    set_tests_properties(kernels.${name} PROPERTIES LABELS kernels TIMEOUT 600
        ENVIRONMENT "BUILT_PTX=${shipped}.kept;BUILD_FORBIDS_SPILLS=${RK_WERROR}")
endfunction()

set(shipped_architectures $CACHE{RK_CUDA_ARCHITECTURES})
rk_expand_architectures(shipped_architectures)
file(GLOB_RECURSE sources RELATIVE "${PROJECT_SOURCE_DIR}"
    "${PROJECT_SOURCE_DIR}/examples/*.c" "${PROJECT_SOURCE_DIR}/examples/*.cpp"
    "${PROJECT_SOURCE_DIR}/tools/*.c" "${PROJECT_SOURCE_DIR}/tools/*.cpp")
foreach(source IN LISTS sources)
    file(STRINGS "${PROJECT_SOURCE_DIR}/${source}" module REGEX "^RK_MODULE\\(")
    get_property(fatbins GLOBAL PROPERTY "RK_FATBINS_OF_${PROJECT_SOURCE_DIR}/${source}")
    if(module AND fatbins) # the others are built with CPU_ONLY
        string(REGEX REPLACE "\\.[a-z]+$" "" name "${source}")
        string(REPLACE "/" "." name "${name}")
        check_kernels(${name} "${PROJECT_SOURCE_DIR}/${source}"
            "-I${PROJECT_SOURCE_DIR}/examples" "-I${PROJECT_SOURCE_DIR}/tools/bench")
        # Each GPU that the build leaves out costs half a minute a module here. So that is spent on
        # the two that are the first to spill: one uses every register, and one has 512 threads.
        if(NOT 80 IN_LIST shipped_architectures AND NOT name MATCHES "(workloads.module|bulk)$")
            set_property(TEST kernels.${name} APPEND PROPERTY ENVIRONMENT "RK_CHECKED_GPUS=75 90")
        endif()
    endif()
endforeach()

foreach(planted stale_load spill table)
    check_kernels(planted.${planted} "${CMAKE_CURRENT_SOURCE_DIR}/planted_kernels.cu" -D${planted})
endforeach()
set_tests_properties(kernels.planted.stale_load PROPERTIES PASS_REGULAR_EXPRESSION "a .nc load")
set_tests_properties(kernels.planted.spill PROPERTIES
    PASS_REGULAR_EXPRESSION "sm_80: a kernel spills")

# With RK_WERROR, check_kernels leaves the spills of shipped modules to the build's own flags.
if(RK_WERROR)
    rk_append_spill_flags(spill_flags)
    add_test(NAME kernels.planted.built_spill COMMAND "${RK_NVCC}" --cubin -arch=sm_80 ${spill_flags}
        -Dspill "-I${PROJECT_SOURCE_DIR}/include" -o spill.cubin
        "${CMAKE_CURRENT_SOURCE_DIR}/planted_kernels.cu")
    set_tests_properties(kernels.planted.built_spill PROPERTIES LABELS kernels
        PASS_REGULAR_EXPRESSION "error *: Registers are spilled")
endif()
