# Other projects' code goes into a module that rk-bench loads when a case asks for it. So the GPU
# kit packs none of their libraries, and they add nothing to the memory that other cases measure.
set_target_properties(rk-bench PROPERTIES ENABLE_EXPORTS ON) # the module calls the harness

# iceoryx keeps its headers in a folder for each version. The peer is written for version 2.
file(GLOB iceoryx_folders RELATIVE /usr/include /usr/include/iceoryx/v2.*)

# add_peer(SOURCE HEADERS header... [LIBRARIES name...] [MODULE name]) builds a peer if all of that is
# found.
function(add_peer source)
    cmake_parse_arguments(PARSE_ARGV 1 peer "" MODULE "HEADERS;LIBRARIES")
    set(module rk-bench-peers)
    if(peer_MODULE)
        set(module ${peer_MODULE})
    endif()
    # tools/dev puts DPDK's headers and ONNX Runtime into the build folder.
    set(onnx "${PROJECT_BINARY_DIR}/onnxruntime")
    set(unpacked "${PROJECT_BINARY_DIR}/dpdk/usr/include")
    foreach(header IN LISTS peer_HEADERS)
        unset(folder)
        find_path(folder "${header}" NO_CACHE
            PATH_SUFFIXES dpdk ${iceoryx_folders} onnxruntime onnxruntime/core/session
            PATHS "${unpacked}" "${unpacked}/${CMAKE_LIBRARY_ARCHITECTURE}" "${onnx}/include")
        if(NOT folder)
            return()
        endif()
        list(APPEND folders "${folder}")
    endforeach()
    foreach(name IN LISTS peer_LIBRARIES)
        unset(library)
        find_library(library "${name}" NO_CACHE PATHS "${onnx}/lib")
        if(NOT library)
            return()
        endif()
        list(APPEND libraries "${library}")
    endforeach()

    if(NOT TARGET ${module})
        add_library(${module} MODULE)
        set_target_properties(${module} PROPERTIES PREFIX "")
        target_include_directories(${module} PRIVATE .. "${PROJECT_SOURCE_DIR}/examples")
        target_link_libraries(${module} PRIVATE rk::rk m)
        # The peers are mostly headers, so these are their flags. Debug data would double the time.
        target_compile_options(${module} PRIVATE
            -O3 -march=native -g1 -fno-semantic-interposition -fno-plt)
        target_compile_definitions(${module} PRIVATE NDEBUG)
        add_dependencies(rk-bench ${module})
    endif()
    target_sources(${module} PRIVATE "${source}")
    target_include_directories(${module} SYSTEM PRIVATE ${folders})
    target_link_libraries(${module} PRIVATE ${libraries})
endfunction()

if(CMAKE_CROSSCOMPILING)
    return()
endif()

add_peer(ck.c HEADERS ck_ring.h)
add_peer(ck_pages.c HEADERS ck_ring.h)
add_peer(rte.c HEADERS rte_ring.h rte_config.h)
# It copies any element as 32-bit words.
set_source_files_properties(rte.c PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
add_peer(boost.cpp HEADERS boost/lockfree/spsc_queue.hpp)
add_peer(moodycamel.cpp HEADERS readerwriterqueue/readerwriterqueue.h)
add_peer(zmq.c HEADERS zmq.h LIBRARIES zmq)
add_peer(iceoryx.c HEADERS iceoryx_binding_c/publisher.h LIBRARIES iceoryx_binding_c)
add_peer(abseil.cpp HEADERS absl/container/flat_hash_map.h LIBRARIES absl_hash absl_raw_hash_set)
add_peer(volk.c HEADERS volk/volk_32f_x2_dot_prod_32f.h)
add_peer(liquid.c HEADERS liquid/liquid.h LIBRARIES liquid)
add_peer(fftw.c HEADERS fftw3.h LIBRARIES fftw3f)
# It may bring a C++ library of its own, which the other peers should not get.
add_peer(onnx.c HEADERS onnxruntime_c_api.h LIBRARIES onnxruntime MODULE rk-bench-onnx)

# Later versions of CAF name their settings differently.
find_path(RK_CAF_INCLUDE caf/all.hpp)
file(GLOB caf_configs
    "${RK_CAF_INCLUDE}/caf/config.hpp" "${RK_CAF_INCLUDE}/caf/detail/build_config.hpp")
foreach(config IN LISTS caf_configs)
    file(STRINGS "${config}" line REGEX "^#define CAF_VERSION 17[0-9][0-9]$")
    string(APPEND caf_version "${line}")
endforeach()
if(caf_version)
    add_peer(caf.cpp HEADERS caf/all.hpp LIBRARIES caf_core)
endif()
