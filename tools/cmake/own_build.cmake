# Settings for building rk's own tree. A project that embeds rk gets none of them.
option(RK_BUILD_EXTRAS "Build the examples, the benchmark and the tests" ON)
option(RK_WERROR "Make warnings and register spills errors" OFF)
set(RK_SANITIZE "" CACHE STRING "address (with UBSan), thread, or empty")
set(RK_ONLY "" CACHE STRING "Folders to build beside the library, such as tools/rkctl; empty: all")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

enable_language(CXX)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# bin/, lib/ and tests/ then keep working when they are carried to another machine together.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Option structs leave their defaults out on purpose, hence no warning for missing fields.
add_compile_options(-Wall -Wextra -Wshadow -Wformat-security -Wvla -Wno-missing-field-initializers
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Werror=implicit-function-declaration>")
if(RK_WERROR)
    add_compile_options(-Werror)
endif()

if(RK_SANITIZE STREQUAL "address")
    set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(RK_SANITIZE STREQUAL "thread")
    set(sanitizer_flags -fsanitize=thread)
    # gcc warns at each fence, as TSan does not model them. That can add reports but not hide any.
    add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
elseif(RK_SANITIZE)
    message(FATAL_ERROR "RK_SANITIZE is '${RK_SANITIZE}'; it must be address, thread or empty.")
endif()
if(RK_SANITIZE)
    add_compile_options(${sanitizer_flags} -fno-omit-frame-pointer -UNDEBUG -O1 -g1)
    add_link_options(${sanitizer_flags})
    # Most of the time to build goes to modules, whose source is the same for each instruction set.
    list(APPEND RK_ACTOR_FLAGS -DRK_BASELINE_ONLY)
    # gcc fuses multiplies at -O1 only with the second flag, and makes the same checks by calls with
    # the third.
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
        list(APPEND RK_ACTOR_FLAGS -O1 -fexpensive-optimizations
            --param=asan-instrumentation-with-call-threshold=0)
    endif()
endif()
if(RK_SANITIZE STREQUAL "thread")
    add_library(tsan-signals OBJECT "${CMAKE_CURRENT_LIST_DIR}/tsan_signals.c")
    set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    link_libraries("$<BUILD_INTERFACE:$<${is_program}:$<TARGET_OBJECTS:tsan-signals>>>")
endif()

# The benchmark picks from these by position.
rk_expand_architectures(RK_CUDA_ARCHITECTURES)

set(RK_FATBIN_CACHE "${PROJECT_BINARY_DIR}/fatbins" CACHE PATH "Where compiled GPU code is kept")
set(RK_NVCC_LAUNCHER "${CMAKE_CURRENT_LIST_DIR}/cached_nvcc" "${RK_FATBIN_CACHE}")

find_package(PkgConfig)

# Adds each folder that matches a pattern, holds a CMakeLists.txt and is not left out by RK_ONLY.
function(rk_add_folders)
    list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/CMakeLists.txt")
    file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${ARGN})
    foreach(list IN LISTS lists)
        cmake_path(GET list PARENT_PATH folder)
        if((NOT RK_ONLY OR folder IN_LIST RK_ONLY) AND NOT folder IN_LIST RK_FOLDERS_LEFT_OUT)
            # Under parts/, or the folder tests/rings would be in the way of a program of that name.
            add_subdirectory("${PROJECT_SOURCE_DIR}/${folder}"
                "${PROJECT_BINARY_DIR}/parts/${folder}")
        endif()
    endforeach()
endfunction()

# librk-NAME, from the folder tools/NAME: a library on top of librk that links what librk may not.
function(rk_add_companion name)
    add_library(rk_${name} SHARED ${ARGN})
    add_library(rk::${name} ALIAS rk_${name})
    target_include_directories(rk_${name} PUBLIC
        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
    target_link_libraries(rk_${name} PUBLIC rk::rk)
    set(version_script "${CMAKE_CURRENT_SOURCE_DIR}/librk-${name}.map")
    target_link_options(rk_${name} PRIVATE "LINKER:--version-script=${version_script}")
    set_target_properties(rk_${name} PROPERTIES
        LINK_DEPENDS "${version_script}"
        OUTPUT_NAME rk-${name}
        EXPORT_NAME ${name}
        C_VISIBILITY_PRESET hidden
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR}
        INSTALL_RPATH "$ORIGIN"
        BUILD_WITH_INSTALL_RPATH ON)
endfunction()
