# Sets RK_NVCC, RK_NVCC_VERSION, and RK_CUDA_INCLUDE_DIR to the folder of its cuda.h. All are empty
# where there is no usable nvcc. CMake's own CUDA language is not needed, as nothing that nvcc makes
# is linked.
option(RK_CUDA "Compile actors for the GPU too, if nvcc is found" ON)
set(RK_CUDA_ARCHITECTURES "families;native" CACHE STRING
    "GPUs that get machine code: numbers such as 86, families and native; empty for PTX only")

# Sets what the words "families" and "native" stand for in a list of architectures.
function(rk_find_architectures)
    execute_process(COMMAND "${RK_NVCC}" --list-gpu-code OUTPUT_VARIABLE listed ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" known "${listed}")
    list(FILTER known INCLUDE REGEX "^(7[5-9]|[89].|...)$")
    list(SORT known COMPARE NATURAL)

    # Machine code also runs on later GPUs of its major version, so the first of each is enough.
    set(families ${known})
    list(FILTER families INCLUDE REGEX "^75$|0$")
    set(RK_ARCHITECTURES_families "${families}" CACHE INTERNAL "")

    # Without a driver this prints no version. A GPU that is newer than nvcc is left to the PTX.
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
        OUTPUT_VARIABLE present ERROR_QUIET TIMEOUT 20)
    string(REPLACE "." "" present "${present}")
    string(REPLACE "\n" ";" present "${present}")
    set(native "")
    foreach(architecture IN LISTS known)
        if(architecture IN_LIST present)
            list(APPEND native ${architecture})
        endif()
    endforeach()
    set(RK_ARCHITECTURES_native "${native}" CACHE INTERNAL "")
endfunction()

# Replaces those words in the variable. Of two equal numbers the later stays.
function(rk_expand_architectures variable)
    set(numbers "")
    foreach(word IN LISTS ${variable})
        if(word MATCHES "^(families|native)$")
            set(word "${RK_ARCHITECTURES_${word}}")
        endif()
        foreach(number IN LISTS word)
            list(REMOVE_ITEM numbers ${number})
            list(APPEND numbers ${number})
        endforeach()
    endforeach()
    set(${variable} "${numbers}" PARENT_SCOPE)
endfunction()

function(rk_find_nvcc)
    set(RK_NVCC "" CACHE INTERNAL "")
    set(RK_NVCC_VERSION "" CACHE INTERNAL "")
    set(RK_CUDA_INCLUDE_DIR "" CACHE INTERNAL "")
    set(without "modules get no CUDA code")
    if(NOT RK_CUDA)
        message(STATUS "rk: RK_CUDA is off; ${without}")
        return()
    endif()

    find_program(RK_NVCC_PROGRAM nvcc
        HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
        PATHS /usr/local/cuda /opt/cuda
        PATH_SUFFIXES bin
        DOC "The nvcc that compiles actors for the GPU")
    if(NOT RK_NVCC_PROGRAM)
        message(STATUS "rk: no nvcc found; ${without}")
        return()
    endif()

    execute_process(COMMAND "${RK_NVCC_PROGRAM}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(NOT banner MATCHES "release ([0-9]+\\.[0-9]+)")
        message(STATUS "rk: ${RK_NVCC_PROGRAM} does not run; ${without}")
        return()
    endif()
    set(version ${CMAKE_MATCH_1})
    if(version VERSION_LESS 12.0)
        message(STATUS "rk: ${RK_NVCC_PROGRAM} is ${version}, older than 12.0; ${without}")
        return()
    endif()

    # This shows whether nvcc accepts the host's C++ compiler, and where the toolkit's headers are.
    execute_process(COMMAND "${RK_NVCC_PROGRAM}" --verbose -x cu -E /dev/null
        OUTPUT_QUIET ERROR_VARIABLE steps RESULT_VARIABLE failed)
    if(failed)
        message(STATUS "rk: `${RK_NVCC_PROGRAM} -x cu -E /dev/null` fails; ${without}. If "
            "gcc is too new for it, name an older one, as in NVCC_PREPEND_FLAGS=-ccbin=g++-12")
        return()
    endif()
    string(REGEX MATCH "INCLUDES=\"-I([^\"]+)\"" ignored "${steps}")
    find_path(cuda_headers cuda.h HINTS "${CMAKE_MATCH_1}" NO_CACHE)

    set(RK_NVCC "${RK_NVCC_PROGRAM}" CACHE INTERNAL "")
    set(RK_NVCC_VERSION ${version} CACHE INTERNAL "")
    set(RK_CUDA_INCLUDE_DIR "${cuda_headers}" CACHE INTERNAL "")
    rk_find_architectures()
    set(architectures "${RK_CUDA_ARCHITECTURES}")
    rk_expand_architectures(architectures)
    list(TRANSFORM architectures PREPEND ", sm_")
    string(JOIN "" targets PTX ${architectures})
    set(RK_GPU_TARGETS "${targets}" CACHE INTERNAL "")
    message(STATUS "rk: nvcc ${version} at ${RK_NVCC}; actors are compiled for the GPU too, to "
        "${targets}")
endfunction()

rk_find_nvcc()
