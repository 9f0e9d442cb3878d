# rk_add_actors(target file... [ARCHITECTURES 80 90] [NVCC_FLAGS ...] [FLAGS ...] [CPU_ONLY])
#
# Compiles each module into the target for the SIMD workers. It embeds a C module's source for OpenCL
# and, where there is an nvcc, its CUDA code. All compilers see the same macros and include folders.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/find_nvcc.cmake")

# What lets the compiler vectorise a handler, short of -ffast-math.
set(RK_ACTOR_FLAGS -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast
    CACHE INTERNAL "")
set(RK_CLANG_X86_64_FLAGS -fveclib=libmvec CACHE INTERNAL "")
# A fatbin with PTX for every GPU that rk supports. Each further architecture gets a core.
set(RK_FATBIN_FLAGS -x cu --fatbin --no-compress -std=c++17 --threads=0
    -gencode=arch=compute_75,code=compute_75 CACHE INTERNAL "")
# With these and rk's stand-ins for the system's headers, the C preprocessor makes OpenCL C.
set(RK_OPENCL_FLAGS -E -std=c11 -undef -nostdinc -DRK_ON_OPENCL=1 CACHE INTERNAL "")

# Source properties are shared by a folder's targets, so each value is made to hold for one only.
function(rk_add_module_options target source)
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
        "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>:${ARGN}>")
endfunction()

macro(rk_append_spill_flags variable)
    list(APPEND ${variable} -Xptxas=--warn-on-spills)
    if(RK_WERROR)
        list(APPEND ${variable} -Xptxas=--warning-as-error)
    endif()
endmacro()

# The custom targets that a target waits for through the libraries that it links.
function(rk_get_inherited_dependencies variable target)
    get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
    set(seen "")
    set(found "")
    while(NOT "${libraries}" STREQUAL "")
        list(POP_FRONT libraries library)
        if(NOT TARGET "${library}" OR library IN_LIST seen)
            continue()
        endif()
        list(APPEND seen ${library})
        get_property(further TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
        list(APPEND libraries ${further})
        get_property(needed TARGET ${library} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
        foreach(other IN LISTS needed)
            if(TARGET ${other})
                get_property(type TARGET ${other} PROPERTY TYPE)
                if(type STREQUAL "UTILITY")
                    list(APPEND found ${other})
                endif()
            endif()
        endforeach()
    endwhile()
    set(${variable} "${found}" PARENT_SCOPE)
endfunction()

# Runs once the whole project has been read, so that nothing replaces these properties.
function(rk_finish_embedding target source builder macro output)
    rk_add_module_options(${target} "${source}" "-D${macro}=\"${output}\"" "-include${output}.h")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    set_property(TARGET ${target} PROPERTY EXPORT_COMPILE_COMMANDS ON)

    # They may generate the module's headers.
    get_property(needed TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
    rk_get_inherited_dependencies(inherited ${target})
    list(APPEND needed ${inherited})
    list(FILTER needed EXCLUDE REGEX "\\.embed$")
    foreach(other IN LISTS needed)
        # Static libraries may need each other, but a cycle may hold no other kind of target.
        if(TARGET ${other})
            get_property(own_type TARGET ${target} PROPERTY TYPE)
            get_property(other_type TARGET ${other} PROPERTY TYPE)
            if(own_type STREQUAL "STATIC_LIBRARY" AND other_type STREQUAL own_type)
                continue()
            endif()
        endif()
        add_dependencies(${builder} ${other})
    endforeach()
    add_dependencies(${target} ${builder})
endfunction()

# rk_embed(target source extension macro word...) embeds the file that cmake makes when it is run with
# the words. Its path stands for <OUTPUT> there, and OPTIONS names the host compiler's options.
function(rk_embed target source extension macro)
    # Two modules of one target may have the same file name in different folders.
    cmake_path(GET source STEM stem)
    string(REGEX REPLACE "[^A-Za-z0-9_+-]" _ stem "${stem}") # it goes into a target's name
    set(name ${target}.${stem})
    set(twin 1)
    while(TARGET ${name}.${extension}.embed)
        math(EXPR twin "${twin} + 1")
        set(name ${target}.${stem}-${twin})
    endwhile()
    set(builder ${name}.${extension}.embed)
    get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
    if(is_multi_config)
        string(APPEND name .$<CONFIG>)
    endif()
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.${extension}")
    set_property(GLOBAL APPEND PROPERTY "${macro}S_OF_${source}" "${output}")

    # .incbin leaves no trace in the C compiler's dependency file, but an included header does.
    # clang-tidy needs that header before anything is built.
    set(stamp "${output}.h")
    if(NOT is_multi_config AND NOT EXISTS "${stamp}")
        file(WRITE "${stamp}" "")
    endif()

    set(commands "${CMAKE_BINARY_DIR}/compile_commands.json")
    add_custom_command(OUTPUT "${output}.options"
        COMMAND "${CMAKE_COMMAND}" "-DCOMMANDS=${commands}" "-DMARKER=/${name}.${extension}.h"
            "-DOUTPUT=${output}.options"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/read_host_options.cmake"
        DEPENDS "${commands}"
        COMMENT "Reading the options of ${builder}"
        VERBATIM)
    string(REPLACE "<OUTPUT>" "${output}" words "${ARGN}")
    add_custom_command(OUTPUT "${output}"
        BYPRODUCTS "${stamp}"
        COMMAND "${CMAKE_COMMAND}" "-DOPTIONS=${output}.options" ${words}
        COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
        DEPENDS "${source}" "${output}.options"
        DEPFILE "${output}.d"
        COMMENT "Building GPU code ${builder}"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${builder} DEPENDS "${output}")
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL
        rk_finish_embedding ${target} [==[${source}]==] ${builder} ${macro} [==[${output}]==])")
endfunction()

# The host's command leaves out the folders that its compiler searches anyway, and others may not.
function(rk_get_include_flags variable target)
    set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    set(${variable} "$<$<NOT:$<STREQUAL:${folders},>>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
        PARENT_SCOPE)
endfunction()

function(rk_embed_fatbin target source architectures nvcc_flags)
    set(flags ${RK_FATBIN_FLAGS})
    rk_expand_architectures(architectures)
    foreach(architecture IN LISTS architectures)
        list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
    endforeach()
    rk_append_spill_flags(flags)
    rk_get_include_flags(includes ${target})
    rk_embed(${target} "${source}" fatbin RK_FATBIN
        -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_nvcc.cmake" --
        ${RK_NVCC_LAUNCHER} "${RK_NVCC}" ${flags} HOST_OPTIONS "${includes}" ${nvcc_flags}
        -MD -MF <OUTPUT>.d -o <OUTPUT> "${source}")
endfunction()

function(rk_embed_opencl_source target source)
    rk_get_include_flags(includes ${target})
    list(JOIN RK_OPENCL_FLAGS " " opencl_flags)
    rk_embed(${target} "${source}" cl RK_OPENCL_SOURCE
        -DOUTPUT=<OUTPUT> "-DOPENCL_FLAGS=${opencl_flags}"
        "-DCOMPILER=${CMAKE_C_COMPILER}" "-DCOMPILER_WORDS=${CMAKE_C_COMPILER_ARG1}"
        -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/make_opencl_source.cmake" -- "${includes}" "${source}")
endfunction()

function(rk_add_actors target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "CPU_ONLY" "" "ARCHITECTURES;NVCC_FLAGS;FLAGS")
    if(NOT arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "rk_add_actors(${target}) names no module file.")
    endif()
    if(NOT arg_ARCHITECTURES AND NOT "ARCHITECTURES" IN_LIST arg_KEYWORDS_MISSING_VALUES)
        set(arg_ARCHITECTURES ${RK_CUDA_ARCHITECTURES})
    endif()

    set(flags ${RK_ACTOR_FLAGS})
    if("${CMAKE_C_COMPILER_ID}${CMAKE_CXX_COMPILER_ID}" MATCHES "^(Clang)+$"
       AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
        list(APPEND flags ${RK_CLANG_X86_64_FLAGS})
    endif()

    # Unlike target_link_libraries(), this suits a target of either signature.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
        set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
    endif()

    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        target_sources(${target} PRIVATE "${source}")
        rk_add_module_options(${target} "${source}" ${flags} ${arg_FLAGS})
        if(source MATCHES "\\.c$" AND NOT arg_CPU_ONLY)
            rk_embed_opencl_source(${target} "${source}")
        endif()
        if(RK_NVCC AND NOT arg_CPU_ONLY)
            rk_embed_fatbin(${target} "${source}" "${arg_ARCHITECTURES}" "${arg_NVCC_FLAGS}")
        endif()
    endforeach()
endfunction()
