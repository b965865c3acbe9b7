nh_program(nh-coordinator SOURCES main/main.c LIBRARIES nh_coordinator)

set(page_folder ${CMAKE_CURRENT_SOURCE_DIR}/status/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page_folder}/*)
set_source_files_properties(status/assets.c TARGET_DIRECTORY nh_coordinator PROPERTIES
    COMPILE_DEFINITIONS NH_PAGE_FOLDER="${page_folder}" OBJECT_DEPENDS "${page_files}")
