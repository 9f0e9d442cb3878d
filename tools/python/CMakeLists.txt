# The compiled parts of the Python package. pip builds them with the rest of rk, and installs all of
# it into the package's folder. rk's own build lays out the same folder as python/rk, with links.
if(NOT SKBUILD)
    find_program(RK_PYTHON python PATHS "${PROJECT_BINARY_DIR}/venv/bin" NO_DEFAULT_PATH
        DOC "A Python with the packages of tools/python/requirements.txt")
    if(NOT RK_PYTHON OR CMAKE_CROSSCOMPILING)
        return()
    endif()
    set(Python_EXECUTABLE "${RK_PYTHON}")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

set(package "${PROJECT_BINARY_DIR}/python/rk")
file(MAKE_DIRECTORY "${package}")

file(GLOB sources CONFIGURE_DEPENDS core/*.c)
Python_add_library(rk_python MODULE WITH_SOABI ${sources})
target_link_libraries(rk_python PRIVATE rk::rk Python::NumPy)
set_target_properties(rk_python PROPERTIES
    OUTPUT_NAME _core
    LIBRARY_OUTPUT_DIRECTORY "${package}"
    C_VISIBILITY_PRESET hidden
    INSTALL_RPATH "$ORIGIN/lib"
    BUILD_WITH_INSTALL_RPATH ON)

set(includes "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/tools/safetensors/include")
list(TRANSFORM includes APPEND "/rk/*.h" OUTPUT_VARIABLE headers)
file(GLOB headers CONFIGURE_DEPENDS ${headers})
add_custom_command(OUTPUT "${package}/_api.json"
    COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/describe_api.py"
        "${package}/_api.json" "${CMAKE_C_COMPILER}" "${includes}"
        "actor=${RK_ACTOR_FLAGS}" "clang_x86_64=${RK_CLANG_X86_64_FLAGS}" "fatbin=${RK_FATBIN_FLAGS}"
        "opencl=${RK_OPENCL_FLAGS}"
    DEPENDS describe_api.py rk/_dwarf.py ${headers}
    COMMENT "Describing the C API for Python"
    VERBATIM)
add_custom_target(rk_python_api DEPENDS "${package}/_api.json")
add_dependencies(rk_python rk_python_api rk_safetensors)

if(SKBUILD)
    install(TARGETS rk_python DESTINATION .)
    install(FILES "${package}/_api.json" DESTINATION .)
    return()
endif()
add_subdirectory(bench)
file(GLOB parts CONFIGURE_DEPENDS rk/*.py rk/*.pyi rk/py.typed)
list(APPEND parts "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/lib"
    "${PROJECT_BINARY_DIR}/bin")
foreach(part IN LISTS parts)
    cmake_path(GET part FILENAME name)
    file(CREATE_LINK "${part}" "${package}/${name}" SYMBOLIC)
endforeach()
