# pip shows a failed build's whole log, so one message names all that is missing, before any other.
set(missing "")
foreach(header numa.h liburing.h jansson.h ncurses.h microhttpd.h ini.h)
    unset(folder)
    find_path(folder ${header} NO_CACHE)
    if(NOT folder)
        list(APPEND missing ${header})
    endif()
endforeach()
if(NOT PKG_CONFIG_FOUND)
    list(APPEND missing pkg-config)
endif()
if(missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR "rk cannot be built without ${missing}. On Debian and Ubuntu, run:\n"
        "  sudo apt-get install pkg-config libnuma-dev liburing-dev libjansson-dev libncurses-dev "
        "libmicrohttpd-dev libinih-dev\n")
endif()
