nh_program(nh-coordinator SOURCES main/main.c LIBRARIES nh_coordinator)
