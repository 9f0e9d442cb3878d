# cmake -DCOMMANDS=compile_commands.json -DMARKER=TEXT -DOUTPUT=FILE -P read_host_options.cmake
#
# Lists the macros, forced includes and include folders of the compile command that has MARKER. A
# macro that only the host's compiler saw would silently give a device other code. CMake has a dozen
# ways to set one, and only the finished command shows them all.
cmake_minimum_required(VERSION 3.22)

# Parsing the whole file once for each entry would be slow, and CMake writes one key on each line.
file(READ "${COMMANDS}" text)
string(FIND "${text}" "${MARKER}" at)
if(at EQUAL -1)
    message(FATAL_ERROR "No command in ${COMMANDS} compiles the module of ${OUTPUT}.")
endif()
string(SUBSTRING "${text}" 0 ${at} before)
string(FIND "${before}" "\n{" start REVERSE)
string(SUBSTRING "${text}" ${start} -1 entry)
string(FIND "${entry}" "\n}" end)
string(SUBSTRING "${entry}" 0 ${end} entry)
string(JSON folder GET "${entry}}" directory)
string(JSON command GET "${entry}}" command)
separate_arguments(command UNIX_COMMAND "${command}")

set(words "")
foreach(word IN LISTS command)
    if(word MATCHES "^-Wp,(.*)")
        string(REPLACE , ";" word "${CMAKE_MATCH_1}")
    endif()
    list(APPEND words "${word}")
endforeach()

# rk's own embed the device's code. The others make the host's C library check its callers.
set(host_only "^(RK_FATBIN|RK_OPENCL_SOURCE|_FORTIFY_SOURCE|_GLIBCXX_[A-Z_]+)(=|$)|\\.(fatbin|cl)\\.h$")
set(flags "D|U|I|include|imacros|iquote|isystem|idirafter")
foreach(word IN LISTS words)
    if(word MATCHES "^-(${flags})$")
        set(pending "${word}")
        continue()
    endif()
    set(word "${pending}${word}")
    set(pending "")
    if(NOT word MATCHES "^-(${flags})(.+)")
        continue()
    endif()
    set(flag "${CMAKE_MATCH_1}")
    set(value "${CMAKE_MATCH_2}")
    cmake_path(ABSOLUTE_PATH value BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE path)
    if(value MATCHES "${host_only}")
        continue()
    elseif(flag MATCHES "^[DU]$")
        list(APPEND macros "${word}")
    elseif(NOT flag MATCHES "^(include|imacros)$")
        list(APPEND ${flag}_folders "-I${path}")
    elseif(EXISTS "${path}")
        list(APPEND files -include "${path}")
    else()
        list(APPEND files -include "${value}")
    endif()
endforeach()

# nvcc takes minutes, so the file keeps its time unless it changes.
set(options ${macros} ${files} ${iquote_folders} ${I_folders} ${isystem_folders} ${idirafter_folders})
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "@options@" @ONLY)
