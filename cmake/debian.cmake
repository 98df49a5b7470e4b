# `cpack` in the build folder makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tegula developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Tegula runs sequential code on whole matrices across cores, ranks and GPUs.
This package has the command, the C++ library and its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Beside what dpkg-shlibdeps finds: mpirun, and the serial BLIS, for which any other would pass.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libblis4-serial")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, dataset-fashion-mnist, g++, opencl-icd")
include(CPack)
