# Builds program/ outside the checkout in each way that docs/building.md offers, and runs it.
if(RK_SANITIZE)
    return() # An instrumented library would need its flags in the user's build too.
endif()

set(simulator "")
if(TARGET gpusim)
    set(simulator "${PROJECT_BINARY_DIR}/gpusim")
endif()
set(environment "RK_SOURCE=${PROJECT_SOURCE_DIR}" "RK_BUILD=${PROJECT_BINARY_DIR}"
    "RK_LIBDIR=${CMAKE_INSTALL_LIBDIR}" "RK_NVCC=${RK_NVCC}" "RK_SIMULATOR=${simulator}"
    "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}")

foreach(way installed_files find_package fetch_content cxx pkg_config pkg_config_static
        pkg_config_nvcc macros architectures deb)
    add_test(NAME package.${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${way})
    set_tests_properties(package.${way} PROPERTIES
        ENVIRONMENT "${environment}" LABELS package SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
rk_register_test(package.pkg_config OPENCL_ONLY TIMEOUT 300 LABELS package
    COMMAND "${CMAKE_COMMAND}" -E env ${environment}
        "${CMAKE_CURRENT_SOURCE_DIR}/check" pkg_config_opencl)
