if(RK_SANITIZE)
    return() # The interpreter is not instrumented.
endif()
if(NOT TARGET rk_python)
    rk_skip_test(python "this build has no RK_PYTHON; tools/dev test provides one" python)
    return()
endif()

# rk_add_python_test(name OPTION...) passes the options on to rk_register_test.
function(rk_add_python_test name files)
    rk_register_test(${name} ${ARGN} TIMEOUT 600 LABELS python once
        COMMAND "${CMAKE_COMMAND}" -E chdir "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_COMMAND}" -E env
            "PYTHONPATH=${PROJECT_BINARY_DIR}/python" "RK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache"
            "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}" "CUDAToolkit_ROOT=${toolkit}"
            "${RK_PYTHON}" -B -m pytest -p no:cacheprovider -q -rs ${files})
endfunction()

cmake_path(GET RK_NVCC PARENT_PATH toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
rk_add_python_test(python "--ignore=test_install.py;--ignore=test_gpu.py;--ignore=test_opencl.py")
rk_add_python_test(python.install test_install.py)
rk_add_python_test(python test_opencl.py OPENCL_ONLY)
if(TARGET rkctl)
    rk_add_python_test(python-gpu test_gpu.py CUDA_ONLY)
endif()
