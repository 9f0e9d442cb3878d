# `cpack` packs what install.cmake installs into one Debian package, under /usr.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_PACKAGE_CONTACT "The rk project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
    "The libraries, their headers, the CMake and pkg-config files, and rkctl.
Programs load the CUDA driver at run time, and run on the CPU without it.")
set(CPACK_STRIP_FILES ON)

# CPack makes folders under the packer's umask, which could hide the headers from other users.
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_BINARY_DIR}/deb_modes.cmake")
file(WRITE "${CPACK_PRE_BUILD_SCRIPTS}" [[
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}"
    COMMAND_ERROR_IS_FATAL ANY)
]])
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# dpkg-shlibdeps finds what the binaries link. It cannot see what a user of librk.a links, nor
# OpenBLAS, which `rkctl load` opens at run time.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libnuma-dev, liburing-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, build-essential, cmake, pkg-config")

include(CPack)
