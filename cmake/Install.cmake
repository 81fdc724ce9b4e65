# The installed package. docs/install.md lists the components.
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Latten)

# latten_install_headers(GLOB... OPTIONS OPTION...) installs those files of
# include/latten, and whatever else of Latten's they include.
function(latten_install_headers)
  cmake_parse_arguments(ARG "" "" "OPTIONS" ${ARGN})
  set(root ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM ARG_UNPARSED_ARGUMENTS PREPEND ${root}/latten/)
  file(GLOB pending RELATIVE ${root} ${ARG_UNPARSED_ARGUMENTS})
  set(done)
  while(pending)
    list(POP_FRONT pending name)
    if(name IN_LIST done)
      continue()
    endif()
    list(APPEND done ${name})
    set(path ${root}/${name})
    if(EXISTS ${path})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
      file(STRINGS ${path} includes REGEX "^#?include \"latten/")
      list(TRANSFORM includes REPLACE ".*\"(.*)\".*" "\\1")
      list(APPEND pending ${includes})
    else()
      set(path ${PROJECT_BINARY_DIR}/include/${name})
    endif()
    cmake_path(GET name PARENT_PATH folder)
    install(FILES ${path} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder}
      ${ARG_OPTIONS})
  endwhile()
endfunction()

# Installs the licence of a project whose code the package holds.
function(latten_install_notice project debian_package)
  string(TOUPPER LATTEN_${project}_NOTICE notice)
  find_file(${notice} copyright PATHS /usr/share/doc/${debian_package}
    NO_DEFAULT_PATH DOC "The licence text of ${project}")
  if(${notice})
    install(FILES ${${notice}} RENAME ${project}.txt
      DESTINATION ${CMAKE_INSTALL_DATADIR}/latten/notices COMPONENT Library)
  else()
    install(CODE "message(WARNING \"Set ${notice} to the licence of ${project}
      before you distribute this package\")" COMPONENT Library)
  endif()
endfunction()

# The names of LLVM's functions alone would be a quarter of the size.
install(CODE "if(CMAKE_INSTALL_CONFIG_NAME STREQUAL Release)
                set(CMAKE_INSTALL_DO_STRIP ON)
              endif()" ALL_COMPONENTS)

#===------------------------------------------------------------------------===#
# What needs no LLVM
#===------------------------------------------------------------------------===#

install(TARGETS latten EXPORT LattenTargets LIBRARY COMPONENT Library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS latten_runtime LIBRARY COMPONENT Library)
if(TARGET latten_mpi)
  set_property(TARGET latten_mpi PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS latten_mpi LIBRARY COMPONENT Library)
endif()
latten_install_notice(LLVM llvm-${LLVM_VERSION_MAJOR}-dev)

latten_install_headers(*.h API/*.h OPTIONS COMPONENT Development)
install(EXPORT LattenTargets NAMESPACE Latten:: DESTINATION ${package}
  COMPONENT Development)
configure_package_config_file(cmake/LattenConfig.cmake.in LattenConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(LattenConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/LattenConfig.cmake
              ${PROJECT_BINARY_DIR}/LattenConfigVersion.cmake
  DESTINATION ${package} COMPONENT Development)

install(TARGETS latten-run COMPONENT Tools)

#===------------------------------------------------------------------------===#
# The dialect, which needs the LLVM and MLIR that it was built with
#===------------------------------------------------------------------------===#

set(dialect COMPONENT Dialect EXCLUDE_FROM_ALL)
foreach(layer Support Ops Dialect Transforms)
  set_property(TARGET Latten${layer} PROPERTY EXPORT_NAME ${layer})
  install(TARGETS Latten${layer} EXPORT LattenDialectTargets ARCHIVE ${dialect})
  latten_install_headers(${layer}/* OPTIONS ${dialect})
endforeach()
set_property(TARGET latten-opt latten-lsp-server APPEND PROPERTY
  INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS latten-opt latten-lsp-server RUNTIME ${dialect})
install(EXPORT LattenDialectTargets NAMESPACE Latten:: DESTINATION ${package}
  ${dialect})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    latten-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
