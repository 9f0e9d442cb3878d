# A user's project. LANGUAGE is C or CXX; with RK_URL it fetches rk, or else it finds it installed.
cmake_minimum_required(VERSION 3.22)
project(amplifier LANGUAGES ${LANGUAGE})

if(RK_URL)
    include(FetchContent)
    FetchContent_Declare(rk GIT_REPOSITORY "${RK_URL}" GIT_TAG main)
    FetchContent_MakeAvailable(rk)
else()
    find_package(rk 0.1 REQUIRED) # Later releases must still serve a project that asks for 0.1.
endif()

file(GLOB main main.*)
file(GLOB actors actors.*)

add_executable(shared ${main})
target_link_libraries(shared rk::rk)
rk_add_actors(shared ${actors})

# The same module again, with another definition, which must reach both compilers.
add_executable(static ${main})
rk_add_actors(static ${actors} ARCHITECTURES ${MACHINE_CODE})
target_compile_definitions(static PRIVATE GAIN=3)
target_link_libraries(static PRIVATE rk::rk_static)

add_executable(cpu_only ${main})
target_link_libraries(cpu_only PRIVATE rk::rk)
rk_add_actors(cpu_only ${actors} CPU_ONLY FLAGS -DGAIN=4)
set_property(SOURCE ${main} PROPERTY COMPILE_DEFINITIONS
    $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,cpu_only>:GAIN=4>)
